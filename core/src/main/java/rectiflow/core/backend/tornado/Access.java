package rectiflow.core.backend.tornado;

import rectiflow.core.tensor.View;

/** The element of a buffer that belongs to each flat index of a domain. */
record Access(Buffer buffer, int offset, IndexMap map) {
  /** The whole buffer, in order. */
  static Access of(Buffer buffer) {
    return new Access(buffer, 0, IndexMap.createDense(buffer.size()));
  }

  static Access of(Buffer buffer, View view) {
    return new Access(buffer, view.position(0), IndexMap.of(view));
  }
}

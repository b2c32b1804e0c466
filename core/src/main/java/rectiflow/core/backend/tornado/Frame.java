package rectiflow.core.backend.tornado;

/**
 * A flat domain seen as outer x reduced x inner. The outer and inner axes together are the kept
 * indices. A group norm is examples x pixels x channels, and a softmax is rows x columns x 1.
 */
record Frame(int outer, int reduced, int inner) {
  int getKeptCount() {
    return outer * inner;
  }

  int getSize() {
    return outer * reduced * inner;
  }

  Frame withReduced(int count) {
    return new Frame(outer, count, inner);
  }
}

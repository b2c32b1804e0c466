package rectiflow.core.backend.tornado;

import java.util.Objects;
import org.jspecify.annotations.Nullable;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;
import rectiflow.core.tensor.Tensor;

/** The storage of one value, before it has an address. Buffers are equal only to themselves. */
final class Buffer {
  /** What determines a buffer's lifetime. */
  enum Kind {
    VARIABLE,
    CONSTANT,
    INPUT,
    OUTPUT,
    TEMPORARY
  }

  private final Kind kind;
  private final int size;
  private final @Nullable Node node;

  /**
   * A variable's, constant's or input's buffer has that node; an output's has the graph's output.
   */
  Buffer(Kind kind, Node node) {
    this.kind = kind;
    this.node = node;
    size = node.shape().size();
  }

  /** A temporary buffer. */
  Buffer(long size) {
    kind = Kind.TEMPORARY;
    node = null;
    this.size = Math.toIntExact(size);
  }

  Kind kind() {
    return kind;
  }

  int size() {
    return size;
  }

  Node node() {
    return Objects.requireNonNull(node);
  }

  @Nullable Tensor constant() {
    return kind == Kind.CONSTANT && node().op() instanceof Op.Constant(Tensor value) ? value : null;
  }
}

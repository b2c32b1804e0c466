package rectiflow.core.graph;

import java.util.List;
import rectiflow.core.tensor.Tensor;

/** What a node computes from its operands. The set is small, since each backend runs all of it. */
public sealed interface Op {
  /** An op without operands, whose value is stored before the program runs. */
  sealed interface Leaf extends Op {}

  /** A value that the caller writes into a program. */
  record Input() implements Leaf {}

  /** A value that persists on the device, shared by a session's programs. It is initially zero. */
  record Variable() implements Leaf {}

  /** A constant tensor. */
  record Constant(Tensor value) implements Leaf {}

  /** An op applied to each element of the operands, broadcast to the node's shape. */
  record Elementwise(ElementwiseOp op) implements Op {}

  /**
   * The operand reduced to the node's shape, by {@link ElementwiseOp#ADD}, which is the transpose
   * of broadcasting, or by {@link ElementwiseOp#MAXIMUM}.
   */
  record Reduce(ElementwiseOp reduction) implements Op {}

  /** The operand's elements with the node's shape. */
  record Reshape() implements Op {}

  /** The operand with its axes reordered. */
  record Permute(List<Integer> order) implements Op {
    /** The order as an array. */
    public int[] axes() {
      return order.stream().mapToInt(Integer::intValue).toArray();
    }
  }

  /** A range of the operand along one axis. */
  record Slice(int axis, int start) implements Op {}

  /** The operands concatenated along one axis. */
  record Concat(int axis) implements Op {}

  /**
   * One tensor of a convolution, from the other two. Matrix products are the 1x1 case.
   *
   * @param isFullPrecision whether it multiplies in fp32 regardless of the session's precision
   */
  record Convolve(Convolution convolution, Convolution.Operand result, boolean isFullPrecision)
      implements Op {}

  /**
   * An op that the planner decomposes into simpler ones, unless the backend has a kernel for it.
   */
  sealed interface Composite extends Op {}

  /** Scaled dot-product self-attention; see {@link SelfAttention}. */
  record Attention(int headCount) implements Composite {}

  /** The VJP of {@link Attention}. Its operands are that op's input, output and output gradient. */
  record AttentionGradient(int headCount) implements Composite {}
}

package rectiflow.core.plan;

import java.util.List;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.View;

/**
 * One kernel's work. Every backend implements three kinds; {@link Composite} is optional. Nodes
 * here represent their buffers, which {@link Plan#locate} locates.
 */
public sealed interface Step {
  /** The buffers that the step reads. */
  List<Node> reads();

  /** The buffers that it writes. */
  List<Node> writes();

  /** Whether it computes the gradient of a weight that all examples share. */
  default boolean isWeightGradient() {
    return this instanceof Convolve(Op.Convolve op, _, _, _)
        && op.result() == Convolution.Operand.WEIGHT
        && op.convolution().weightCount() == 1;
  }

  /** A convolution or matrix product, whose op specifies which tensor is the result. */
  record Convolve(Op.Convolve op, Node first, Node second, Node result) implements Step {
    @Override
    public List<Node> reads() {
      return List.of(first, second);
    }

    @Override
    public List<Node> writes() {
      return List.of(result);
    }
  }

  /** A composite op. Only {@link Plan#createForDevice} leaves one undecomposed. */
  record Composite(Op.Composite op, Node result) implements Step {
    @Override
    public List<Node> reads() {
      return result.operands();
    }

    @Override
    public List<Node> writes() {
      return List.of(result);
    }
  }

  /** Copies the elements of one view to another of the same shape. */
  record Copy(Node source, View from, Node target, View to) implements Step {
    @Override
    public List<Node> reads() {
      return List.of(source);
    }

    @Override
    public List<Node> writes() {
      return List.of(target);
    }
  }

  /**
   * A short program that runs once for each element of a domain. Its values are numbered: first the
   * reads, broadcast to the domain, then one for each instruction. An element's reads come before
   * its stores, so a store may share the buffer of a read that is as large as the domain.
   */
  record Fused(Shape domain, List<Node> reads, List<Instruction> instructions, List<Store> stores)
      implements Step {
    /** The maximum number of buffers that a step reads, and also that it writes. */
    public static final int MAX_BUFFERS = 16;

    /** The maximum total number of reads and instructions. */
    public static final int MAX_VALUES = 64;

    @Override
    public List<Node> writes() {
      return stores.stream().map(Store::target).toList();
    }

    /** Whether a buffer has one element for each of the domain's. */
    public boolean covers(Node node) {
      return node.shape().size() == domain.size();
    }

    /** The view of a buffer, broadcast to the domain. */
    public View view(Node node) {
      return View.of(node.shape()).broadcastTo(domain);
    }
  }

  /** Applies an op to previous values. For a unary op, {@code left} equals {@code right}. */
  record Instruction(ElementwiseOp op, int left, int right) {}

  /** Writes a value to a buffer, reducing it if the buffer is smaller than the domain. */
  record Store(int value, Node target) {
    /** The op that reduces the values that map to one element. */
    public ElementwiseOp reduction() {
      return target.op() instanceof Op.Reduce(ElementwiseOp op) ? op : ElementwiseOp.ADD;
    }

    /** The identity of the reduction. */
    public float initialValue() {
      return reduction() == ElementwiseOp.ADD ? 0 : -Float.MAX_VALUE;
    }
  }
}

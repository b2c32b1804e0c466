package rectiflow.core.graph;

import java.util.List;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.Convolution.Operand;
import rectiflow.core.tensor.Shape;

/** Builds convolutions and matrix products. Images are batch x height x width x channels. */
public final class LinearOps {
  private LinearOps() {}

  /** One tensor of a convolution from the other two, given in the order of {@link Operand}. */
  public static Node of(Convolution convolution, Operand result, List<Node> operands) {
    List<Shape> expected = result.others().stream().map(convolution::shape).toList();
    List<Shape> actual = operands.stream().map(Node::shape).toList();
    if (!expected.equals(actual)) {
      throw new InvalidInputException(
          "%s must have shapes %s, but have %s", result.others(), expected, actual);
    }
    return new Node(
        new Op.Convolve(convolution, result, false), convolution.shape(result), operands);
  }

  /** The same convolution or matrix product in fp32, regardless of the session's precision. */
  public static Node keepFullPrecision(Node product) {
    return switch (product.op()) {
      case Op.Reshape _ ->
          keepFullPrecision(product.operands().getFirst()).reshape(product.shape());
      case Op.Convolve op ->
          new Node(
              new Op.Convolve(op.convolution(), op.result(), true),
              product.shape(),
              product.operands());
      default ->
          throw new InvalidInputException("%s is not a convolution or matrix product", product);
    };
  }

  /** Convolves {@code input} with a weight of height x width x input channels x output channels. */
  public static Node convolve(Node input, Node weight, KernelSpec vertical, KernelSpec horizontal) {
    Convolution convolution =
        new Convolution(input.shape(), weight.shape().dim(-1), vertical, horizontal);
    return of(convolution, Operand.OUTPUT, List.of(input, weight));
  }

  /** The transposed convolution, with a weight of height x width x outputs x inputs. */
  public static Node convolveTransposed(
      Node x, Node weight, KernelSpec vertical, KernelSpec horizontal) {
    Shape xShape = x.shape();
    Shape input =
        Shape.of(
            xShape.dim(0),
            vertical.computeInputSize(xShape.dim(1)),
            horizontal.computeInputSize(xShape.dim(2)),
            weight.shape().dim(-2));
    return of(
        new Convolution(input, xShape.dim(-1), vertical, horizontal),
        Operand.INPUT,
        List.of(weight, x));
  }

  /**
   * The product of ... x rows x depth and one matrix of depth x columns, or of two equal-sized
   * batches of matrices.
   */
  public static Node matmul(Node left, Node right) {
    return multiply(left, right, false);
  }

  /** As {@link #matmul}, with the right side given as columns x depth. */
  public static Node matmulTransposed(Node left, Node right) {
    return multiply(left, right, true);
  }

  private static Node multiply(Node left, Node right, boolean transposed) {
    Shape a = left.shape();
    Shape b = right.shape();
    boolean isBatched = a.rank() == 3 && b.rank() == 3 && a.dim(0) == b.dim(0);
    if (!(isBatched || (a.rank() >= 2 && b.rank() == 2))
        || a.dim(-1) != b.dim(transposed ? -1 : -2)) {
      throw new InvalidInputException("cannot multiply matrices of %s and %s", a, b);
    }
    Shape input = Shape.of(a.dim(0), 1, a.dropBatchAxis().size() / a.dim(-1), b.dim(-2));
    Convolution convolution =
        new Convolution(
            input, b.dim(-1), KernelSpec.POINT, KernelSpec.POINT, isBatched ? b.dim(0) : 1);
    Node weight = right.reshape(convolution.shape(Operand.WEIGHT));
    Node result =
        transposed
            ? of(
                convolution,
                Operand.INPUT,
                List.of(weight, left.reshape(convolution.shape(Operand.OUTPUT))))
            : of(convolution, Operand.OUTPUT, List.of(left.reshape(input), weight));
    return result.reshape(a.with(-1, result.shape().dim(-1)));
  }
}

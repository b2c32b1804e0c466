package rectiflow.flows.solver;

import java.util.List;
import java.util.stream.IntStream;
import rectiflow.core.autodiff.Gradients;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** The divergence of a field of batch x values, for each example, as batch x 1. */
public final class Divergence {
  private Divergence() {}

  /** The exact divergence, at the cost of one backward pass for each value. */
  public static Node exact(Node field, Node x) {
    int size = x.shape().dim(1);
    return IntStream.range(0, size)
        .mapToObj(axis ->
            computeQuadraticForm(
                field, x, Node.constant(Tensor.generate(Shape.of(size), i -> i == axis ? 1 : 0))))
        .reduce(Node::plus)
        .orElseThrow();
  }

  /** The Jacobian's quadratic form. For a probe of random signs, this is Hutchinson's estimate. */
  public static Node computeQuadraticForm(Node field, Node x, Node probe) {
    Node vjp = Gradients.of(field.times(probe).sumTo(Shape.SCALAR), List.of(x)).getFirst();
    return vjp.times(probe).sumTo(x.shape().with(1, 1));
  }
}

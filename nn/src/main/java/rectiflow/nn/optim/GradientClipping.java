package rectiflow.nn.optim;

import java.util.List;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;

/** Clips gradients by their global L2 norm. */
public final class GradientClipping {
  private GradientClipping() {}

  /** Scales all gradients by one factor if their global L2 norm exceeds {@code maxNorm}. */
  public static List<Node> clipByNorm(List<Node> gradients, double maxNorm) {
    Node norm =
        gradients.stream()
            .map(gradient -> gradient.square().sumTo(Shape.SCALAR))
            .reduce(Node::plus)
            .orElseThrow()
            .sqrt();
    Node bound = Node.constant(maxNorm);
    Node factor = bound.over(norm.apply(ElementwiseOp.MAXIMUM, bound));
    return gradients.stream().map(gradient -> gradient.times(factor)).toList();
  }
}

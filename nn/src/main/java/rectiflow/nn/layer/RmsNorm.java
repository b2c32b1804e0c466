package rectiflow.nn.layer;

import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.layer.Parameter.Initializer;

/** RMS normalization, with the parameter name and defaults of PyTorch's {@code RMSNorm}. */
public final class RmsNorm {
  /** PyTorch's default is the machine epsilon of the dtype. */
  private static final double EPSILON = Math.ulp(1f);

  private RmsNorm() {}

  /**
   * Divides the last axis of {@code x} by its root mean square, then applies a per-channel weight.
   */
  public static Node apply(Scope scope, Node x) {
    Node weight = scope.parameter("weight", Shape.of(x.shape().dim(-1)), Initializer.constant(1));
    Node meanSquare = x.square().meanTo(x.shape().with(-1, 1));
    return x.times(Node.constant(1).over(meanSquare.plus(EPSILON).sqrt())).times(weight);
  }
}

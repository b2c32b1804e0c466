package rectiflow.nn.layer;

import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.layer.Parameter.Initializer;

/** Layer normalization, with the parameter names and defaults of PyTorch's {@code LayerNorm}. */
public final class LayerNorm {
  private static final double EPSILON = 1e-5;

  private LayerNorm() {}

  /** Normalizes the last axis of {@code x}, then applies a per-channel weight and bias. */
  public static Node apply(Scope scope, Node x) {
    Shape channels = Shape.of(x.shape().dim(-1));
    Node weight = scope.parameter("weight", channels, Initializer.constant(1));
    Node bias = scope.parameter("bias", channels, Initializer.constant(0));
    Shape perRow = x.shape().with(-1, 1);
    // Folding the weight into the per-row scale would make that scale as large as x.
    return Moments.of(x, values -> values.meanTo(perRow))
        .normalize(Node.constant(1), Node.constant(0), EPSILON)
        .times(weight)
        .plus(bias);
  }
}

package rectiflow.nn.layer;

import java.util.Arrays;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.layer.Parameter.Initializer;

/** Group normalization: per example, over all pixels and over groups of adjacent channels. */
public final class GroupNorm {
  private static final double EPSILON = 1e-5;

  private GroupNorm() {}

  /** Takes batch x ... x channels, and a {@code groupCount} that divides the channel count. */
  public static Node apply(Scope scope, Node x, int groupCount) {
    Shape channels = Shape.of(x.shape().dim(-1));
    if (groupCount < 1 || channels.size() % groupCount != 0) {
      throw new InvalidInputException(
          "groupCount must be a positive divisor of the channel count %s, got %d",
          channels, groupCount);
    }
    Node weight = scope.parameter("weight", channels, Initializer.constant(1));
    Node bias = scope.parameter("bias", channels, Initializer.constant(0));
    return Moments.of(x, values -> computeGroupMeans(values, groupCount))
        .normalize(weight, bias, EPSILON);
  }

  /** Reduces over pixels first, because that reduction is contiguous in memory. */
  private static Node computeGroupMeans(Node x, int groupCount) {
    int[] dims = x.shape().dims();
    Arrays.fill(dims, 1, dims.length - 1, 1);
    Shape perChannel = Shape.of(dims);
    Shape grouped = Shape.of(dims[0], groupCount, perChannel.dim(-1) / groupCount);
    return x.meanTo(perChannel)
        .reshape(grouped)
        .meanTo(grouped.with(2, 1))
        .broadcastTo(grouped)
        .reshape(perChannel);
  }
}

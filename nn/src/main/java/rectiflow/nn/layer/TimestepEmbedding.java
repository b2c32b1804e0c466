package rectiflow.nn.layer;

import java.util.List;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** The timestep embedding of diffusion models: sinusoidal features, then a two-layer MLP. */
public final class TimestepEmbedding {
  /** Maps a time in [0, 1] to the 1000 timesteps that the standard frequencies assume. */
  private static final double TIME_SCALE = 1000;

  private static final double MAX_PERIOD = 10_000;

  private TimestepEmbedding() {}

  /**
   * Applies the linear layers named "time1" and "time2", with a SiLU between them, to the result of
   * {@link #computeSinusoids}.
   *
   * @return batch x {@code width}
   */
  public static Node apply(Scope scope, Node time, int featureCount, int width) {
    Node features = computeSinusoids(time, featureCount);
    Node hidden = Layers.STANDARD.linear(scope.in("time1"), features, width).silu();
    return Layers.STANDARD.linear(scope.in("time2"), hidden, width);
  }

  /**
   * The cosines, then the sines, of the time at geometrically decreasing frequencies.
   *
   * @param time batch x 1, in [0, 1]
   * @param featureCount a positive even number
   * @return batch x {@code featureCount}
   */
  public static Node computeSinusoids(Node time, int featureCount) {
    if (time.shape().rank() != 2 || time.shape().dim(1) != 1) {
      throw new InvalidInputException("time must have shape batch x 1, got %s", time.shape());
    }
    if (featureCount < 2 || featureCount % 2 != 0) {
      throw new InvalidInputException("featureCount must be even and >= 2, got %d", featureCount);
    }
    int frequencyCount = featureCount / 2;
    Tensor frequencies =
        Tensor.generate(
            Shape.of(frequencyCount),
            i -> TIME_SCALE * Math.pow(MAX_PERIOD, -(double) i / frequencyCount));
    Node angles = time.times(Node.constant(frequencies));
    return Node.concat(1, List.of(angles.cos(), angles.sin()));
  }
}

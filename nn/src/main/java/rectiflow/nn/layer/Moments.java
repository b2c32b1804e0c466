package rectiflow.nn.layer;

import java.util.function.UnaryOperator;
import rectiflow.core.graph.Node;

/**
 * The mean and variance for a normalization layer. They are computed from shifted values, which
 * avoids cancellation. The result is independent of the shift, so it is detached, and all
 * reductions of the backward pass fuse into one kernel.
 */
record Moments(Node shift, Node shifted, Node shiftedMean, Node variance) {
  /**
   * Computes the moments of {@code x}, where {@code average} is the mean over the normalized axes.
   */
  static Moments of(Node x, UnaryOperator<Node> average) {
    Node shift = average.apply(x).detach();
    Node shifted = x.minus(shift);
    Node mean = average.apply(shifted);
    return new Moments(shift, shifted, mean, average.apply(shifted.square()).minus(mean.square()));
  }

  /** Wraps the running statistics for inference. */
  static Moments fromRunningStatistics(Node x, Node mean, Node variance) {
    return new Moments(Node.constant(0), x, mean, variance);
  }

  Node mean() {
    return shift.plus(shiftedMean);
  }

  /** Folds everything except the shift into one scale and one offset. */
  Node normalize(Node weight, Node bias, double epsilon) {
    Node scale = weight.over(variance.plus(epsilon).sqrt());
    return shifted.times(scale).plus(bias.minus(shiftedMean.times(scale)));
  }
}

package rectiflow.nn.layer;

import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.layer.Parameter.Initializer;
import rectiflow.nn.layer.Parameter.Role;

/**
 * Batch normalization over the last axis. Its running statistics are the cumulative average over
 * the batches counted so far, as with PyTorch's {@code momentum=None}.
 */
public final class BatchNorm {
  private static final double EPSILON = 1e-5;

  private BatchNorm() {}

  /** Normalizes by the batch's statistics in training, and by the running statistics otherwise. */
  public static Node apply(Scope scope, Node x) {
    Shape channels = Shape.of(x.shape().dim(-1));
    Node weight = scope.parameter("weight", channels, Initializer.constant(1));
    Node bias = scope.parameter("bias", channels, Initializer.constant(0));
    Node runningMean =
        scope.variable("running_mean", channels, Initializer.constant(0), Role.STATISTIC);
    Node runningVariance =
        scope.variable("running_var", channels, Initializer.constant(1), Role.STATISTIC);
    Node batchCount =
        scope.variable("num_batches_tracked", Shape.SCALAR, Initializer.constant(0), Role.COUNT);
    if (!scope.isTraining()) {
      return Moments.fromRunningStatistics(x, runningMean, runningVariance)
          .normalize(weight, bias, EPSILON);
    }
    int valuesPerChannel = x.shape().size() / channels.size();
    if (valuesPerChannel < 2) {
      throw new InvalidInputException(
          "batch norm needs more than one value per channel; use a batch size of at least 2");
    }
    Moments moments = Moments.of(x, values -> values.meanTo(channels));
    Node nextBatchCount = batchCount.plus(1);
    Node momentum = Node.constant(1).over(nextBatchCount);
    scope.addStatisticUpdate(batchCount, nextBatchCount);
    scope.addStatisticUpdate(runningMean, runningMean.lerp(moments.mean(), momentum));
    scope.addStatisticUpdate(
        runningVariance,
        runningVariance.lerp(
            moments.variance().times(valuesPerChannel / (valuesPerChannel - 1.0)), momentum));
    return moments.normalize(weight, bias, EPSILON);
  }
}

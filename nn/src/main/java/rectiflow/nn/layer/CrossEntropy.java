package rectiflow.nn.layer;

import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;

/** The softmax cross-entropy loss. */
public final class CrossEntropy {
  private CrossEntropy() {}

  /**
   * The negative log-likelihood of each example's label. A label that is not a class index, such as
   * the null class, has zero loss and zero gradient.
   *
   * @param logits batch x classes, finite
   * @param labels batch x 1
   * @return batch x 1
   */
  public static Node apply(Node logits, Node labels) {
    if (logits.shape().rank() != 2 || !labels.shape().equals(logits.shape().with(1, 1))) {
      throw new InvalidInputException(
          "logits must have shape batch x classes and labels batch x 1, got %s and %s",
          logits.shape(), labels.shape());
    }
    Shape perExample = labels.shape();
    // Subtracting the maximum keeps exp from overflowing, and does not change the softmax.
    Node shifted = logits.minus(logits.maxTo(perExample));
    Node logSumExp = shifted.exp().sumTo(perExample).log();
    return Layers.oneHot(labels, logits.shape().dim(1))
        .times(logSumExp.minus(shifted))
        .sumTo(perExample);
  }
}

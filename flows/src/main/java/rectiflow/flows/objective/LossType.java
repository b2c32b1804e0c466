package rectiflow.flows.objective;

import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;

/** The built-in losses. */
public enum LossType implements Loss {
  /** The mean squared error. */
  SQUARED,
  /**
   * sqrt(|r|^2 + c^2) - c for the residual r, with c = 0.00054 times the example's size. It is
   * robust to the few pairs that a network cannot fit, which keeps samples sharp.
   */
  PSEUDO_HUBER;

  private static final double HUBER_WIDTH_PER_VALUE = 0.00054;

  @Override
  public Node compute(Node prediction, Node target) {
    Node residuals = prediction.minus(target);
    int exampleSize = residuals.shape().dropBatchAxis().size();
    Shape column = Shape.of(residuals.shape().dim(0), 1);
    Node squares = residuals.reshape(column.with(1, exampleSize)).square();
    double width = HUBER_WIDTH_PER_VALUE * exampleSize;
    return this == SQUARED
        ? squares.meanTo(column)
        : squares.sumTo(column).plus(width * width).sqrt().plus(-width);
  }
}

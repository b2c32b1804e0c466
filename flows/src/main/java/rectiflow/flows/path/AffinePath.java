package rectiflow.flows.path;

import java.util.function.DoubleUnaryOperator;

/**
 * The path a(t) data + s(t) source.
 *
 * @param a the data's coefficient
 * @param aDerivative its derivative
 * @param s the source's coefficient
 * @param sDerivative its derivative
 * @param maxTime the time past which the derivatives are too large to use
 * @param rescaled whether positions and velocities vary so much in size that the network gets them
 *     scaled to a variance of about 1
 */
public record AffinePath(
    DoubleUnaryOperator a,
    DoubleUnaryOperator aDerivative,
    DoubleUnaryOperator s,
    DoubleUnaryOperator sDerivative,
    double maxTime,
    boolean rescaled,
    PathType type,
    double sigma)
    implements FlowPath {
  /** A custom affine path. */
  public AffinePath(
      DoubleUnaryOperator a,
      DoubleUnaryOperator aDerivative,
      DoubleUnaryOperator s,
      DoubleUnaryOperator sDerivative,
      double maxTime,
      boolean rescaled) {
    this(a, aDerivative, s, sDerivative, maxTime, rescaled, PathType.CUSTOM, 0);
  }

  @Override
  public void evaluate(double time, Point point) {
    double dataCoefficient = a.applyAsDouble(time);
    double sourceCoefficient = s.applyAsDouble(time);
    double dataDerivative = aDerivative.applyAsDouble(time);
    double sourceDerivative = sDerivative.applyAsDouble(time);
    for (int i = 0; i < point.data.length; i++) {
      point.position[i] = dataCoefficient * point.data[i] + sourceCoefficient * point.source[i];
      point.velocity[i] = dataDerivative * point.data[i] + sourceDerivative * point.source[i];
    }
  }

  @Override
  public double clamp(double time) {
    return Math.clamp(time, 0, maxTime);
  }

  @Override
  public double sourceScale() {
    return s.applyAsDouble(0);
  }

  @Override
  public double inputScale(double time) {
    return rescaled ? 1 / Math.hypot(a.applyAsDouble(time), s.applyAsDouble(time)) : 1;
  }

  @Override
  public double velocityScale(double time) {
    return rescaled
        ? Math.hypot(aDerivative.applyAsDouble(time), sDerivative.applyAsDouble(time))
        : 1;
  }

  /**
   * The g^2 that sampling by SDE uses: 2 s (a' s - s' a). With it, g^2 score / 2 is a v - a' x,
   * which needs no division.
   */
  public double computeDiffusion(double time) {
    double coefficient = s.applyAsDouble(time);
    return 2
        * coefficient
        * (aDerivative.applyAsDouble(time) * coefficient
            - sDerivative.applyAsDouble(time) * a.applyAsDouble(time));
  }
}

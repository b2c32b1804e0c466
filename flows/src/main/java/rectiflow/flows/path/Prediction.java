package rectiflow.flows.path;

/**
 * The network's prediction target. On an {@link AffinePath}, the velocity is a linear combination
 * of the position and the output.
 *
 * <p>The rates a'/a and s'/s in its coefficients are infinite at the ends of most paths.
 */
public enum Prediction {
  VELOCITY,
  /**
   * The source, which must be Gaussian and paired independently: v = (a'/a) (x - s noise) + s'
   * noise.
   */
  NOISE,
  /**
   * The data: v = (s'/s) (x - a data) + a' data. On a rescaled path, which spends much of its time
   * where x is nearly the data, the network is preconditioned with a skip connection: data = (a x +
   * s n output) / n^2, with n^2 = a^2 + s^2. It could not copy x precisely enough.
   */
  DATA;

  /**
   * A higher rate amplifies the network's error too much, especially in inversion and likelihood.
   */
  private static final double MAX_RATE = 20;

  private static final double MAX_DATA_WEIGHT = 100;

  /** Writes the regression target of a point that {@link FlowPath#evaluate} has set. */
  public void writeTarget(
      FlowPath path, double time, FlowPath.Point point, float[] targets, int offset) {
    if (this == VELOCITY) {
      double scale = 1 / path.velocityScale(time);
      for (int i = 0; i < point.velocity.length; i++) {
        targets[offset + i] = (float) (scale * point.velocity[i]);
      }
    } else if (isPreconditioned(path) && path instanceof AffinePath affine) {
      double dataCoefficient = affine.s().applyAsDouble(time) * path.inputScale(time);
      double sourceCoefficient = affine.a().applyAsDouble(time) * path.inputScale(time);
      for (int i = 0; i < point.data.length; i++) {
        targets[offset + i] =
            (float) (dataCoefficient * point.data[i] - sourceCoefficient * point.source[i]);
      }
    } else {
      System.arraycopy(
          this == NOISE ? point.source : point.data, 0, targets, offset, point.data.length);
    }
  }

  /**
   * The loss's weight at a time. Near the data, a small error in predicted data is a large one in
   * the velocity, so that error is weighted as the velocity's would be, up to a limit.
   */
  public double computeLossWeight(FlowPath path, double time) {
    if (this != DATA || isPreconditioned(path) || !(path instanceof AffinePath affine)) {
      return 1;
    }
    double signalToNoise = affine.a().applyAsDouble(time) / affine.s().applyAsDouble(time);
    return Math.min(1 + signalToNoise * signalToNoise, MAX_DATA_WEIGHT);
  }

  /** The nearest time at which the conversion from output to velocity is well-conditioned. */
  public double clamp(FlowPath path, double time) {
    double clamped = path.clamp(time);
    boolean isTooEarly = this == NOISE && computePositionCoefficient(path, clamped, 1) > MAX_RATE;
    return isTooEarly ? Math.max(clamped, 1 / MAX_RATE) : clamped;
  }

  /**
   * The position's coefficient in the velocity, at a clamped time. For data prediction its
   * magnitude is also limited to {@code steps}, the rate that reaches the prediction in one step.
   */
  public double computePositionCoefficient(FlowPath path, double time, int steps) {
    if (this == VELOCITY || !(path instanceof AffinePath affine)) {
      return 0;
    }
    if (isPreconditioned(path)) {
      return (affine.a().applyAsDouble(time) * affine.aDerivative().applyAsDouble(time)
              + affine.s().applyAsDouble(time) * affine.sDerivative().applyAsDouble(time))
          * Math.pow(path.inputScale(time), 2);
    }
    return this == NOISE
        ? affine.aDerivative().applyAsDouble(time) / affine.a().applyAsDouble(time)
        : Math.max(
            affine.sDerivative().applyAsDouble(time) / affine.s().applyAsDouble(time),
            -Math.min(steps, MAX_RATE));
  }

  /** The output's coefficient in the velocity. */
  public double computeOutputCoefficient(FlowPath path, double time, int steps) {
    if (this == VELOCITY || !(path instanceof AffinePath affine)) {
      return path.velocityScale(time);
    }
    if (isPreconditioned(path)) {
      return (affine.aDerivative().applyAsDouble(time) * affine.s().applyAsDouble(time)
              - affine.sDerivative().applyAsDouble(time) * affine.a().applyAsDouble(time))
          * path.inputScale(time);
    }
    double rate = computePositionCoefficient(path, time, steps);
    return this == NOISE
        ? affine.sDerivative().applyAsDouble(time) - rate * affine.s().applyAsDouble(time)
        : affine.aDerivative().applyAsDouble(time) - rate * affine.a().applyAsDouble(time);
  }

  private boolean isPreconditioned(FlowPath path) {
    return this == DATA && path instanceof AffinePath affine && affine.rescaled();
  }
}

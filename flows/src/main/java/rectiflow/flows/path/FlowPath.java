package rectiflow.flows.path;

import java.util.function.DoubleUnaryOperator;
import rectiflow.core.InvalidInputException;

/**
 * The conditional path from a source point to an example. The model learns its expected velocity.
 */
public interface FlowPath {
  /** The straight line of rectified flow. */
  static AffinePath linear() {
    return linear(0);
  }

  /** A straight line that leaves the data blurred by {@code sigmaMin} times the source. */
  static AffinePath linear(double sigmaMin) {
    if (!(sigmaMin >= 0 && sigmaMin < 1)) {
      throw new InvalidInputException(
          "sigma_min must be at least 0 and below 1, but got %s", sigmaMin);
    }
    return new AffinePath(
        t -> t,
        _ -> 1,
        t -> 1 - (1 - sigmaMin) * t,
        _ -> sigmaMin - 1,
        1,
        false,
        PathType.LINEAR,
        sigmaMin);
  }

  /** A quarter circle, which preserves the variance. */
  static AffinePath cosine() {
    double halfPi = Math.PI / 2;
    return new AffinePath(
        t -> Math.sin(halfPi * t),
        t -> halfPi * Math.cos(halfPi * t),
        t -> Math.cos(halfPi * t),
        t -> -halfPi * Math.sin(halfPi * t),
        1,
        false,
        PathType.COSINE,
        0);
  }

  /** The variance-preserving diffusion of DDPM, whose noise rate falls from 20 to 0.1. */
  static AffinePath variancePreserving() {
    DoubleUnaryOperator exponent = t -> (0.1 + 9.95 * (1 - t)) * (1 - t);
    DoubleUnaryOperator a = t -> Math.exp(-exponent.applyAsDouble(t) / 2);
    DoubleUnaryOperator s = t -> Math.sqrt(-Math.expm1(-exponent.applyAsDouble(t)));
    DoubleUnaryOperator aDerivative = t -> a.applyAsDouble(t) * (0.1 + 19.9 * (1 - t)) / 2;
    // The derivative of s is infinite at time 1.
    return new AffinePath(
        a,
        aDerivative,
        s,
        t -> -a.applyAsDouble(t) * aDerivative.applyAsDouble(t) / s.applyAsDouble(t),
        0.999,
        true,
        PathType.VP,
        0);
  }

  /** The variance-exploding diffusion, whose noise shrinks geometrically from 50 to 0.01. */
  static AffinePath varianceExploding() {
    double minSigma = 0.01;
    double logRatio = Math.log(50 / minSigma);
    DoubleUnaryOperator s = t -> minSigma * Math.exp(logRatio * (1 - t));
    return new AffinePath(
        _ -> 1, _ -> 0, s, t -> -logRatio * s.applyAsDouble(t), 1, true, PathType.VE, 0);
  }

  /**
   * A Brownian bridge around the straight line. It matches Sinkhorn coupling at a regularization of
   * 2 sigma squared.
   */
  static FlowPath bridge(double sigma) {
    return new BrownianBridgePath(sigma);
  }

  /** Any differentiable curve that is the source at time 0 and the data at time 1. */
  static FlowPath of(Interpolation interpolation) {
    return new InterpolatedPath(interpolation);
  }

  /** Sets a point's position and velocity at a time. */
  void evaluate(double time, Point point);

  /** Which built-in path this is. A model file stores it with {@link #sigma}. */
  default PathType type() {
    return PathType.CUSTOM;
  }

  /** The linear path's sigma_min, or the bridge's sigma; otherwise 0. */
  default double sigma() {
    return 0;
  }

  /** The nearest time at which the velocity is finite. */
  default double clamp(double time) {
    return Math.clamp(time, 0, 1);
  }

  /** Whether {@link #evaluate} uses the point's noise. */
  default boolean needsNoise() {
    return false;
  }

  /** The source's coefficient at time 0. */
  default double sourceScale() {
    return 1;
  }

  /** The factor that scales a position to the network's input. */
  default double inputScale(double time) {
    return 1;
  }

  /** The unit in which the network predicts the velocity. */
  default double velocityScale(double time) {
    return 1;
  }

  /**
   * A curve between two examples. Its velocity is computed by finite differences, in double
   * precision.
   */
  @FunctionalInterface
  interface Interpolation {
    /** Writes the position at a time from 0 to 1. */
    void at(double time, float[] source, float[] data, double[] position);
  }

  /** One example on its path. The arrays are reused from example to example. */
  final class Point {
    public final float[] source;
    public final float[] data;

    /** Fresh standard normal noise. */
    public final float[] noise;

    public final double[] position;
    public final double[] velocity;

    /** A point of this many values. */
    public Point(int size) {
      source = new float[size];
      data = new float[size];
      noise = new float[size];
      position = new double[size];
      velocity = new double[size];
    }
  }
}

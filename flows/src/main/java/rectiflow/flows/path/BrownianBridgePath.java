package rectiflow.flows.path;

import rectiflow.core.InvalidInputException;

/** The straight line plus sigma sqrt(t (1 - t)) times fresh noise. */
record BrownianBridgePath(double sigma) implements FlowPath {
  /** The derivative of the noise scale is infinite at both ends. */
  private static final double MARGIN = 1e-3;

  BrownianBridgePath {
    if (!(sigma > 0 && Double.isFinite(sigma))) {
      throw new InvalidInputException("a bridge's sigma must be above 0, but got %s", sigma);
    }
  }

  @Override
  public void evaluate(double time, Point point) {
    double noiseScale = Math.sqrt(time * (1 - time));
    double noiseScaleDerivative = (1 - 2 * time) / (2 * noiseScale);
    for (int i = 0; i < point.data.length; i++) {
      double displacement = (double) point.data[i] - point.source[i];
      point.position[i] =
          point.source[i] + time * displacement + sigma * noiseScale * point.noise[i];
      point.velocity[i] = displacement + sigma * noiseScaleDerivative * point.noise[i];
    }
  }

  @Override
  public PathType type() {
    return PathType.BRIDGE;
  }

  @Override
  public double clamp(double time) {
    return Math.clamp(time, MARGIN, 1 - MARGIN);
  }

  @Override
  public boolean needsNoise() {
    return true;
  }
}

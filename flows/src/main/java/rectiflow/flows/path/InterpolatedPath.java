package rectiflow.flows.path;

/** A user-defined curve, differentiated by central differences. */
record InterpolatedPath(FlowPath.Interpolation interpolation) implements FlowPath {
  private static final double STEP = 1e-5;

  @Override
  public void evaluate(double time, Point point) {
    double before = Math.max(0, time - STEP);
    double after = Math.min(1, time + STEP);
    interpolation.at(before, point.source, point.data, point.position);
    interpolation.at(after, point.source, point.data, point.velocity);
    for (int i = 0; i < point.velocity.length; i++) {
      point.velocity[i] = (point.velocity[i] - point.position[i]) / (after - before);
    }
    interpolation.at(time, point.source, point.data, point.position);
  }
}

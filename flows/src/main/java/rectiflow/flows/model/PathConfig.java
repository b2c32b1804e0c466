package rectiflow.flows.model;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.PathType;

/**
 * A path, as a model file stores it.
 *
 * @param type a built-in path, or {@link PathType#CUSTOM}
 * @param sigma the linear path's sigma_min, or the bridge's sigma; 0 for the others
 * @param probe for a custom path, the positions of a fixed pair, which identify it
 */
public record PathConfig(PathType type, double sigma, List<Double> probe) {
  private static final double PROBE_TOLERANCE = 1e-9;

  /** A built-in path. */
  public PathConfig(PathType type, double sigma) {
    this(type, sigma, List.of());
  }

  /** Describes a path for examples of {@code exampleSize} values. */
  static PathConfig describe(FlowPath path, int exampleSize) {
    return new PathConfig(
        path.type(),
        path.sigma(),
        path.type() == PathType.CUSTOM ? computeProbe(path, exampleSize) : List.of());
  }

  /** Creates a built-in path. */
  public FlowPath create() {
    return switch (type) {
      case LINEAR -> FlowPath.linear(sigma);
      case COSINE -> FlowPath.cosine();
      case VP -> FlowPath.variancePreserving();
      case VE -> FlowPath.varianceExploding();
      case BRIDGE -> FlowPath.bridge(sigma);
      case CUSTOM ->
          throw new InvalidInputException(
              "the model was trained on a custom path; pass it to FlowFile.read");
    };
  }

  /** Whether a path moves examples of {@code exampleSize} values as this one does. */
  boolean matches(FlowPath path, int exampleSize) {
    List<Double> expected = type == PathType.CUSTOM ? probe : computeProbe(create(), exampleSize);
    List<Double> actual = computeProbe(path, exampleSize);
    return actual.size() == expected.size()
        && IntStream.range(0, actual.size())
            .allMatch(i -> Math.abs(actual.get(i) - expected.get(i)) <= PROBE_TOLERANCE);
  }

  static List<Double> computeProbe(FlowPath path, int exampleSize) {
    FlowPath.Point point = new FlowPath.Point(exampleSize);
    Arrays.fill(point.source, 0.3f);
    Arrays.fill(point.data, 0.7f);
    Arrays.fill(point.noise, 1);
    List<Double> positions = new ArrayList<>();
    for (double time : new double[] {0.2, 0.5, 0.9}) {
      path.evaluate(time, point);
      positions.add(Arrays.stream(point.position).average().orElseThrow());
    }
    return positions;
  }
}

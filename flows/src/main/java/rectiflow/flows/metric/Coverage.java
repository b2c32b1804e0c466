package rectiflow.flows.metric;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Tensor;

/**
 * k-NN precision and recall, with k = 3. A set covers the ball around each of its points whose
 * radius is the distance to that point's third nearest neighbor.
 *
 * @param precision the fraction of samples that real points cover: fidelity
 * @param recall the fraction of real points that samples cover: diversity
 */
public record Coverage(double precision, double recall) {
  /** The minimum size of a set. */
  public static final int MIN_POINT_COUNT = 4;

  /** Takes two sets of N x D. */
  public static Coverage of(Tensor real, Tensor samples) {
    if (!real.shape().dropBatchAxis().equals(samples.shape().dropBatchAxis())
        || Math.min(real.shape().dim(0), samples.shape().dim(0)) < MIN_POINT_COUNT) {
      throw new InvalidInputException(
          "precision and recall need %d or more points of one shape in each set, but got %s and %s",
          MIN_POINT_COUNT, real.shape(), samples.shape());
    }
    return new Coverage(
        computeCoveredFraction(splitRows(samples), splitRows(real)),
        computeCoveredFraction(splitRows(real), splitRows(samples)));
  }

  private static List<float[]> splitRows(Tensor points) {
    return IntStream.range(0, points.shape().dim(0))
        .mapToObj(row -> points.slice(0, row, 1).toArray())
        .toList();
  }

  private static double computeCoveredFraction(List<float[]> points, List<float[]> centers) {
    double[] radii =
        centers.stream().mapToDouble(center -> computeSquaredRadius(center, centers)).toArray();
    long coveredCount =
        points.stream()
            .filter(point ->
                IntStream.range(0, radii.length)
                    .anyMatch(
                        i -> Nearest.computeSquaredDistance(point, centers.get(i)) <= radii[i]))
            .count();
    return (double) coveredCount / points.size();
  }

  /** {@code points} includes {@code center}, at distance 0. */
  private static double computeSquaredRadius(float[] center, List<float[]> points) {
    double[] distances =
        points.stream()
            .mapToDouble(point -> Nearest.computeSquaredDistance(center, point))
            .toArray();
    Arrays.sort(distances);
    return distances[MIN_POINT_COUNT - 1];
  }
}

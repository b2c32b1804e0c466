package rectiflow.flows.coupling;

import java.util.Arrays;

/**
 * Squared distances between two point sets, as integer multiples of {@code unit}. Integers are more
 * precise here than floats, sum exactly, and let the JIT compiler vectorize a min reduction.
 */
final class CostMatrix {
  /** The upper bound of a cost, low enough that a sum of several does not overflow. */
  static final int MAX_COST = 1 << 27;

  final int[][] rows;
  int count;
  double unit;

  private final int size;
  private final float[][] coordinates;
  private final float[] distances;

  CostMatrix(int capacity, int size) {
    this.size = size;
    rows = new int[capacity][capacity];
    coordinates = new float[size][capacity];
    distances = new float[capacity];
  }

  /** Computes the costs between the points at {@code indices} in the two arrays. */
  void computeCosts(float[] rowPoints, float[] columnPoints, int[] indices, int count) {
    this.count = count;
    for (int column = 0; column < count; column++) {
      for (int axis = 0; axis < size; axis++) {
        coordinates[axis][column] = columnPoints[indices[column] * size + axis];
      }
    }
    // The triangle inequality through the first column's point bounds every distance.
    double maxDistance =
        computeMaxRadius(rowPoints, indices) + computeMaxRadius(columnPoints, indices);
    unit = Math.max(maxDistance * maxDistance, 1e-20) / MAX_COST;
    for (int row = 0; row < count; row++) {
      Arrays.fill(distances, 0, count, 0);
      for (int axis = 0; axis < size; axis++) {
        addSquares(rowPoints[indices[row] * size + axis], coordinates[axis], distances, count);
      }
      quantize(distances, (float) (1 / unit), rows[row], count);
    }
  }

  private double computeMaxRadius(float[] points, int[] indices) {
    double maxSquared = 0;
    for (int i = 0; i < count; i++) {
      double squared = 0;
      for (int axis = 0; axis < size; axis++) {
        double difference = (double) points[indices[i] * size + axis] - coordinates[axis][0];
        squared += difference * difference;
      }
      maxSquared = Math.max(maxSquared, squared);
    }
    return Math.sqrt(maxSquared);
  }

  private static void addSquares(float from, float[] to, float[] sums, int count) {
    for (int i = 0; i < count; i++) {
      float difference = to[i] - from;
      sums[i] += difference * difference;
    }
  }

  private static void quantize(float[] values, float scale, int[] rounded, int count) {
    for (int i = 0; i < count; i++) {
      rounded[i] = (int) (values[i] * scale + 0.5f);
    }
  }
}

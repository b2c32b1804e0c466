package rectiflow.flows.metric;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.LinearOps;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;

/**
 * A sample's nearest neighbor in a dataset. Distances far below those of held-out examples indicate
 * memorization.
 *
 * @param index the neighbor's index in the dataset
 * @param distance the root mean square difference of their values
 */
public record Nearest(int index, double distance) {
  private static final int MAX_BLOCK_VALUES = 1 << 20;
  private static final int MAX_BLOCK_ROWS = 1024;

  /** Searches the whole dataset for each sample. It need not fit in memory. */
  public static List<Nearest> of(Tensor samples, Dataset data, Backend backend) {
    if (!samples.shape().dropBatchAxis().equals(data.shape())) {
      throw new InvalidInputException(
          "cannot compare samples of %s with examples of %s", samples.shape(), data.shape());
    }
    int[] nearest = findNearestIndices(samples, data, backend);
    float[] example = new float[data.shape().size()];
    List<Nearest> neighbors = new ArrayList<>();
    for (int i = 0; i < nearest.length; i++) {
      // Recomputed directly: the matmul form suffers from cancellation at small distances.
      data.read(nearest[i], example, 0);
      double squared = computeSquaredDistance(samples.slice(0, i, 1).toArray(), example);
      neighbors.add(new Nearest(nearest[i], Math.sqrt(squared / example.length)));
    }
    return List.copyOf(neighbors);
  }

  private static int[] findNearestIndices(Tensor samples, Dataset data, Backend backend) {
    int count = samples.shape().dim(0);
    int size = data.shape().size();
    int block = Math.min(data.size(), Math.clamp(MAX_BLOCK_VALUES / size, 1, MAX_BLOCK_ROWS));
    Node queries = Node.input(Shape.of(count, size));
    Node examples = Node.input(Shape.of(block, size));
    // The squared distance minus the query's squared norm, which is constant per query.
    Node scores =
        examples
            .square()
            .sumTo(Shape.of(block, 1))
            .reshape(Shape.of(1, block))
            .minus(LinearOps.matmulTransposed(queries, examples).times(2));
    int[] nearest = new int[count];
    float[] minScores = new float[count];
    Arrays.fill(minScores, Float.POSITIVE_INFINITY);
    float[] values = new float[scores.shape().size()];
    try (Session session = backend.newFullPrecisionSession()) {
      Program program = session.compile(Graph.of(scores));
      program.write(queries, samples.toArray());
      for (int next = 0; next < data.size(); next += block) {
        int first = Math.min(next, data.size() - block);
        program.write(examples, data.select(block, i -> first + i).stackFirst(block).toArray());
        program.run();
        program.read(scores, values);
        for (int row = 0; row < count; row++) {
          for (int column = 0; column < block; column++) {
            if (values[row * block + column] < minScores[row]) {
              minScores[row] = values[row * block + column];
              nearest[row] = first + column;
            }
          }
        }
      }
    }
    return nearest;
  }

  static double computeSquaredDistance(float[] one, float[] other) {
    double sum = 0;
    for (int i = 0; i < one.length; i++) {
      double difference = one[i] - other[i];
      sum += difference * difference;
    }
    return sum;
  }
}

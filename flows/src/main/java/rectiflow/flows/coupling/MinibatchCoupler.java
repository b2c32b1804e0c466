package rectiflow.flows.coupling;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import rectiflow.core.InvalidInputException;
import rectiflow.core.random.RandomStream;

/**
 * Couples minibatches in preallocated buffers. Each class is coupled separately, since coupling
 * across classes would bias each class's source distribution.
 */
public final class MinibatchCoupler {

  private final @Nullable TransportSolver solver;
  private final CostMatrix costs;
  private final long[] byClass;
  private final int[] classIndices;
  private final int[] columnOfRow;
  private final int[] sourceOf;

  /** Prepares for minibatches of {@code count} examples of {@code size} values. */
  public MinibatchCoupler(Coupling coupling, int count, int size) {
    boolean solvesTransport = coupling.solvesTransport();
    if (solvesTransport && count > Coupling.MAX_POINTS) {
      throw new InvalidInputException(
          "at most %,d examples can be paired at once, but got %,d", Coupling.MAX_POINTS, count);
    }
    solver =
        switch (coupling.type()) {
          case OT -> new LinearAssignmentSolver(count);
          case SINKHORN -> new SinkhornSolver(count, coupling.regularization());
          case INDEPENDENT, PAIRED -> null;
        };
    costs = solvesTransport ? new CostMatrix(count, size) : new CostMatrix(0, 0);
    byClass = new long[count];
    classIndices = new int[count];
    columnOfRow = new int[count];
    sourceOf = IntStream.range(0, count).toArray();
  }

  /**
   * For each example, the index of its source. The array is valid until the next call.
   *
   * @param position the first of this minibatch's positions in the random stream
   */
  public int[] pair(
      float[] sources, float[] data, int[] labels, RandomStream random, long position) {
    if (solver == null) {
      return sourceOf;
    }
    for (int i = 0; i < byClass.length; i++) {
      byClass[i] = ((long) labels[i] << Integer.SIZE) | i;
    }
    Arrays.sort(byClass);
    for (int first = 0; first < byClass.length; ) {
      int count = 0;
      for (;
          first + count < byClass.length
              && labels[(int) byClass[first + count]] == labels[(int) byClass[first]];
          count++) {
        classIndices[count] = (int) byClass[first + count];
      }
      costs.computeCosts(data, sources, classIndices, count);
      solver.match(costs, random, position + first, columnOfRow);
      for (int i = 0; i < count; i++) {
        sourceOf[classIndices[i]] = classIndices[columnOfRow[i]];
      }
      first += count;
    }
    return sourceOf;
  }
}

package rectiflow.flows.coupling;

import java.util.Arrays;
import rectiflow.core.random.RandomStream;

/**
 * Samples each row's column from the entropic transport plan exp((f + g - cost) / epsilon).
 *
 * <p>The potentials f and g are stored in the log domain, so a small epsilon does not underflow.
 * Between potential updates, iterations only rescale the plan's rows and columns. Epsilon is
 * annealed to the regularization in warm-started stages.
 */
final class SinkhornSolver implements TransportSolver {
  private static final double STAGE_RATIO = 4;
  private static final int ITERATIONS_PER_UPDATE = 30;
  private static final int MAX_UPDATES = 10;

  /** The mean relative error of the column marginals at which the final stage stops. */
  private static final double TOLERANCE = 0.005;

  private static final double STAGE_TOLERANCE = 0.02;

  /** Entries below exp of this are dropped, which also keeps subnormal numbers out. */
  private static final double MIN_EXPONENT = -30;

  private final double regularization;
  private final LinearAssignmentSolver exactSolver;
  private final float[][] plan;
  private final float[][] transposed;
  private final double[] potential;
  private final float[] rowScale;
  private final float[] columnScale;
  private final float[] sums;

  SinkhornSolver(int capacity, double regularization) {
    this.regularization = regularization;
    exactSolver = new LinearAssignmentSolver(capacity);
    plan = new float[capacity][capacity];
    transposed = new float[capacity][capacity];
    potential = new double[capacity];
    rowScale = new float[capacity];
    columnScale = new float[capacity];
    sums = new float[capacity];
  }

  @Override
  public void match(CostMatrix costs, RandomStream random, long position, int[] columnOfRow) {
    int count = costs.count;
    Arrays.fill(potential, 0, count, 0);
    double finalEpsilon = Math.max(1, regularization / costs.unit);
    boolean converges = true;
    for (double epsilon = CostMatrix.MAX_COST / -MIN_EXPONENT;
        epsilon > finalEpsilon && converges;
        epsilon /= STAGE_RATIO) {
      converges = runIterations(costs, epsilon, STAGE_TOLERANCE);
    }
    // Iterations stall when the plan is nearly a permutation, and would leave the sources skewed.
    if (!converges || !runIterations(costs, finalEpsilon, TOLERANCE)) {
      exactSolver.match(costs, random, position, columnOfRow);
      return;
    }
    for (int row = 0; row < count; row++) {
      double remainingMass = random.uniform(position + row);
      int column = -1;
      for (int next = 0; next < count && remainingMass >= 0; next++) {
        column = plan[row][next] > 0 ? next : column;
        remainingMass -= rowScale[row] * plan[row][next] * columnScale[next];
      }
      columnOfRow[row] = column;
    }
  }

  /**
   * Normalizes the row marginals, and returns whether the column marginals are within tolerance.
   */
  private boolean runIterations(CostMatrix costs, double epsilon, double tolerance) {
    int count = costs.count;
    double error = Double.POSITIVE_INFINITY;
    for (int update = 0; update < MAX_UPDATES && error > tolerance; update++) {
      computePlan(costs, epsilon);
      Arrays.fill(columnScale, 0, count, 1);
      for (int iteration = 1; ; iteration++) {
        multiplyVector(transposed, columnScale, count);
        for (int row = 0; row < count; row++) {
          rowScale[row] = 1 / sums[row];
        }
        multiplyVector(plan, rowScale, count);
        error = 0;
        for (int column = 0; column < count; column++) {
          error += Math.abs(sums[column] * columnScale[column] - 1) / count;
        }
        if (error <= tolerance || iteration == ITERATIONS_PER_UPDATE) {
          break;
        }
        for (int column = 0; column < count; column++) {
          columnScale[column] = Math.clamp(1 / sums[column], 1e-12f, 1e12f);
        }
      }
      for (int column = 0; column < count; column++) {
        potential[column] += epsilon * Math.log(columnScale[column]);
      }
    }
    return error <= tolerance;
  }

  /**
   * Builds the plan from the columns' potentials; each row's potential makes its largest entry 1.
   */
  private void computePlan(CostMatrix costs, double epsilon) {
    for (int row = 0; row < costs.count; row++) {
      int[] cost = costs.rows[row];
      double maxExponent = Double.NEGATIVE_INFINITY;
      for (int column = 0; column < costs.count; column++) {
        maxExponent = Math.max(maxExponent, potential[column] - cost[column]);
      }
      for (int column = 0; column < costs.count; column++) {
        double exponent = (potential[column] - cost[column] - maxExponent) / epsilon;
        plan[row][column] = exponent < MIN_EXPONENT ? 0 : (float) Math.exp(exponent);
        transposed[column][row] = plan[row][column];
      }
    }
  }

  /** Writes the vector-matrix product of {@code weights} and {@code matrix} to {@code sums}. */
  private void multiplyVector(float[][] matrix, float[] weights, int count) {
    Arrays.fill(sums, 0, count, 0);
    for (int i = 0; i < count; i++) {
      float[] matrixRow = matrix[i];
      float weight = weights[i];
      for (int j = 0; j < count; j++) {
        sums[j] += weight * matrixRow[j];
      }
    }
  }
}

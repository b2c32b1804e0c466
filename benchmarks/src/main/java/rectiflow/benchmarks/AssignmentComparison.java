package rectiflow.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import rectiflow.apps.data.array.Npy;
import rectiflow.apps.io.AtomicFile;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.coupling.MinibatchCoupler;
import tools.jackson.databind.JsonNode;

/**
 * Times exact pairing and SciPy's {@code linear_sum_assignment} on the same points, and compares
 * costs.
 */
final class AssignmentComparison {
  private static final int PROBLEM_COUNT = 15;
  private static final int WARM_UP_ROUNDS = 3;

  private AssignmentComparison() {}

  /** Prints a table, and returns whether all costs agree. */
  static boolean compare(PythonRunner runner) throws IOException, InterruptedException {
    System.out.printf(
        "%-12s %14s %10s %6s %s%n",
        "points", "Rectiflow, ms", "SciPy, ms", "ratio", "largest relative difference in cost");
    boolean agree = true;
    for (Shape shape :
        List.of(Shape.of(256, 2), Shape.of(1024, 2), Shape.of(256, 784), Shape.of(1024, 784))) {
      Tensor problems =
          Tensor.generate(
              shape.batch(2).batch(PROBLEM_COUNT), RandomStream.of(0, "points")::normal);
      JsonNode baseline = runSciPy(runner, problems);
      MinibatchCoupler coupler =
          new MinibatchCoupler(Coupling.optimalTransport(), shape.dim(0), shape.dim(1));
      int[] labels = new int[shape.dim(0)];
      double[] millis = new double[PROBLEM_COUNT];
      double maxError = 0;
      for (int round = 0; round < (WARM_UP_ROUNDS + 1) * PROBLEM_COUNT; round++) {
        Tensor problem = problems.slice(0, round % PROBLEM_COUNT, 1);
        float[] sources = problem.slice(1, 0, 1).toArray();
        float[] data = problem.slice(1, 1, 1).toArray();
        long start = System.nanoTime();
        int[] assignment = coupler.pair(sources, data, labels, RandomStream.of(0, "unused"), 0);
        millis[round % PROBLEM_COUNT] = (System.nanoTime() - start) / 1e6;
        int size = shape.dim(1);
        double cost =
            IntStream.range(0, data.length)
                .mapToDouble(i ->
                    Math.pow((double) data[i] - sources[assignment[i / size] * size + i % size], 2))
                .sum();
        maxError =
            Math.max(
                maxError,
                Math.abs(cost / baseline.path("costs").path(round % PROBLEM_COUNT).asDouble() - 1));
      }
      Arrays.sort(millis);
      double medianMillis = millis[PROBLEM_COUNT / 2];
      double scipy = baseline.path("milliseconds").asDouble();
      System.out.printf(
          Locale.ROOT,
          "%-12s %14.2f %10.2f %6.2f %.1e%n",
          shape,
          medianMillis,
          scipy,
          scipy / medianMillis,
          maxError);
      agree &= maxError < 1e-6;
    }
    return agree;
  }

  private static JsonNode runSciPy(PythonRunner runner, Tensor problems)
      throws IOException, InterruptedException {
    Path file = Files.createTempFile("points", ".npy");
    try {
      AtomicFile.write(file, out -> Npy.write(problems, out));
      return runner.run("pairing.py", List.of(file.toString())).getFirst();
    } finally {
      Files.delete(file);
    }
  }
}

package rectiflow.benchmarks;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import rectiflow.apps.data.builtin.ToyDataset2d;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.Budget;
import rectiflow.flows.Flow;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.metric.Wasserstein;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.Mlp;

/**
 * Repeats the experiment of Cheng and Schwing (2025, arXiv 2503.10636): eight Gaussians move to two
 * moons, and the squared 2-Wasserstein distance is measured on 10,000 points.
 */
@Command(name = "benchmarks/table", mixinStandardHelpOptions = true, showDefaultValues = true)
public final class MoonsReproduction implements Callable<Integer> {
  private static final int BATCH = 256;
  private static final int COUPLING_BATCH_SIZE = 1_024;
  private static final int TRAINING_POINTS = 1_000_000;

  /** A row of the table, with the means that were published for it. */
  private record Row(
      String name, boolean conditional, Coupling coupling, double oneStep, double adaptive) {}

  private record Distances(double oneStep, double adaptive) {}

  private static final List<Row> ROWS =
      List.of(
          new Row("independent", false, Coupling.independent(), 6.232, 0.120),
          new Row("optimal transport", false, Coupling.optimalTransport(), 0.072, 0.050),
          new Row("conditional, independent", true, Coupling.independent(), 2.573, 0.059),
          new Row(
              "conditional, optimal transport", true, Coupling.optimalTransport(), 0.048, 0.018));

  @Option(names = "--seeds")
  private int seeds = 5;

  @Option(names = "--steps")
  private int steps = 20_000;

  @Option(names = "--points", description = "The points that a distance is measured on.")
  private int points = 10_000;

  @Option(names = "--runs-at-once", description = "Each takes one core and 0.5 GB.")
  private int concurrentRunCount = Math.min(4, Runtime.getRuntime().availableProcessors());

  /** Runs the experiment. */
  public static void main(String[] arguments) {
    System.exit(new CommandLine(new MoonsReproduction()).execute(arguments));
  }

  @Override
  public Integer call() throws InterruptedException, ExecutionException {
    String format = "%-32s %-16s %-10s %-16s %s%n";
    System.out.printf(format, "squared W2", "1 Euler step", "published", "adaptive", "published");
    try (ExecutorService pool = Executors.newFixedThreadPool(concurrentRunCount)) {
      List<List<Future<Distances>>> bySeed =
          IntStream.range(0, seeds)
              .mapToObj(
                  seed -> ROWS.stream().map(row -> pool.submit(() -> run(row, seed))).toList())
              .toList();
      for (int i = 0; i < ROWS.size(); i++) {
        List<Distances> results = new ArrayList<>();
        for (List<Future<Distances>> runs : bySeed) {
          results.add(runs.get(i).get());
        }
        Row row = ROWS.get(i);
        System.out.printf(
            format,
            row.name,
            formatSummary(results, Distances::oneStep),
            row.oneStep,
            formatSummary(results, Distances::adaptive),
            row.adaptive);
      }
    }
    return 0;
  }

  private Distances run(Row row, int seed) {
    Dataset moons = ToyDataset2d.MOONS.draw(TRAINING_POINTS, seed);
    try (Backend backend = Backends.open("cpu", 1)) {
      Flow flow =
          Flow.training(new Mlp(moons.shape(), row.conditional ? moons.classes() : 0, 128, 5))
              .source(ToyDataset2d.EIGHT_GAUSSIANS.draw(TRAINING_POINTS, seed))
              .coupling(row.coupling)
              .couplingBatch(COUPLING_BATCH_SIZE)
              .batch(BATCH)
              .learningRate(3e-3)
              .seed(seed)
              .fit(moons, Budget.steps(steps), backend);
      // Held-out points on both sides, in an order that is independent of their classes.
      Tensor start =
          ToyDataset2d.EIGHT_GAUSSIANS.draw(points, -1L - seed).shuffle(0).stackFirst(points);
      Tensor reference = ToyDataset2d.MOONS.draw(points, -1L - seed).stackFirst(points);
      Distances distances =
          new Distances(
              Wasserstein.squared(
                  flow.sampler().solver(Solver.euler(1)).solve(start).result(), reference),
              Wasserstein.squared(
                  flow.sampler().solver(Solver.rk45()).solve(start).result(), reference));
      System.err.printf(
          Locale.ROOT,
          "  %s, seed %d: %.3f, %.3f%n",
          row.name,
          seed,
          distances.oneStep,
          distances.adaptive);
      return distances;
    }
  }

  private static String formatSummary(
      List<Distances> results, ToDoubleFunction<Distances> distance) {
    double mean = results.stream().mapToDouble(distance).average().orElseThrow();
    double squares =
        results.stream().mapToDouble(distance).map(value -> (value - mean) * (value - mean)).sum();
    return String.format(
        Locale.ROOT, "%.3f +- %.3f", mean, Math.sqrt(squares / Math.max(1, results.size() - 1)));
  }
}

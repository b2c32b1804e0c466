package rectiflow.benchmarks;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.Backends;
import rectiflow.core.backend.Precision;
import rectiflow.flows.Trainer;
import rectiflow.flows.coupling.Coupling;
import tools.jackson.databind.JsonNode;

/**
 * Times Rectiflow and PyTorch alternately on the same workloads and threads, and prints the ratios.
 */
@Command(name = "benchmarks/compare", mixinStandardHelpOptions = true, showDefaultValues = true)
public final class PyTorchComparison implements Callable<Integer> {

  private static final int MIN_STEPS = 5;
  private static final int OVERHEAD_STEPS = 80;
  private static final List<String> CPU_WORKLOADS =
      List.of("classic:1x28x28:10:64:128", "unet:1x28x28:10:32:128", "mlp:2:0:128:256");
  private static final List<String> GPU_WORKLOADS =
      Stream.concat(CPU_WORKLOADS.stream(), Stream.of("unet:3x32x32:10:128:128:1,2,2,2:2:1"))
          .toList();

  @CommandLine.Parameters(
      paramLabel = "WORKLOAD",
      description = "model:shape:classes:width:batch. Default: those of the docs.")
  private @Nullable List<String> workloads;

  @Option(names = "--jobs", split = ",")
  private List<String> jobs = List.of("train", "sample");

  @Option(
      names = "--modes",
      split = ",",
      description = "PyTorch's modes on the CPU; 'compiled' needs a C++ compiler.")
  private List<String> modes = List.of("eager", "channels-last", "compiled");

  @Option(
      names = "--gpu",
      description = "Check the tornado backend's losses, and then time both sides on the GPU.")
  private boolean gpu;

  @Option(names = "--precision", description = "With --gpu: fp32, tf32 or bf16.")
  private Precision precision = Precision.TF32;

  @Option(names = "--json", description = "With --gpu: print one JSON object for each row.")
  private boolean json;

  @Option(
      names = "--pytorch-device",
      description = "With --gpu: cuda, or cpu to try the comparison without one.")
  private String pytorchDevice = "cuda";

  @Option(
      names = "--pairing",
      description = "Instead, time exact pairing against SciPy's, and as a fraction of a step.")
  private boolean pairing;

  @Option(names = "--threads")
  private int threads = Runtime.getRuntime().availableProcessors();

  @Option(names = "--seconds", description = "The timed span of each measurement.")
  private double seconds = 3;

  @Option(names = "--rounds", description = "Trials for each side; the median ratio is shown.")
  private int rounds = 3;

  @Option(names = "--warm-up", description = "The seconds that the JIT compiler gets for each row.")
  private double warmUp = 20;

  @Option(names = "--python", required = true, hidden = true)
  private String python = "";

  @Option(names = "--peer", required = true, hidden = true)
  private Path scriptDirectory = Path.of("");

  /** Runs the comparison. */
  public static void main(String[] arguments) {
    System.exit(
        new CommandLine(new PyTorchComparison())
            .registerConverter(Precision.class, Precision::parse)
            .execute(arguments));
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (pairing) {
      boolean agree = AssignmentComparison.compare(new PythonRunner(python, scriptDirectory, 1));
      printPairingOverhead(Workload.parse("classic:1x28x28:0:32:64"));
      return agree ? 0 : 1;
    }
    String row = "%-28s %-7s %12s %12s %-14s %6s %11s%n";
    if (gpu) {
      List<Workload> selected =
          Objects.requireNonNullElse(workloads, GPU_WORKLOADS).stream()
              .map(Workload::parse)
              .toList();
      BackendOptions options =
          BackendOptions.defaults().withThreadCount(threads).withPrecision(precision);
      return new GpuComparison(
                  new PythonRunner(python, scriptDirectory, 1),
                  pytorchDevice,
                  options,
                  seconds,
                  json)
              .run(selected, jobs)
          ? 0
          : 1;
    }
    try (Backend backend = Backends.open("cpu", threads)) {
      System.out.println("Examples per second, from the median step, on " + backend.description());
      System.out.printf(
          row, "workload", "job", "Rectiflow", "PyTorch", "best mode", "ratio", "bytes/step");
      for (Workload workload :
          Objects.requireNonNullElse(workloads, CPU_WORKLOADS).stream()
              .map(Workload::parse)
              .toList()) {
        for (String job : jobs) {
          Trial trial = runMedianTrial(workload, job, backend);
          System.out.printf(
              row,
              workload,
              job,
              formatInteger(trial.throughput),
              formatInteger(getThroughput(trial.pytorchResult)),
              getMode(trial.pytorchResult),
              String.format(Locale.ROOT, "%.2f", trial.ratio()),
              formatInteger(trial.bytesPerStep));
        }
      }
    }
    return 0;
  }

  /** One timing of each side, in examples per second. */
  private record Trial(double throughput, JsonNode pytorchResult, double bytesPerStep) {
    double ratio() {
      return throughput / getThroughput(pytorchResult);
    }
  }

  /** The load of a shared machine varies, so both sides alternate over several short trials. */
  private Trial runMedianTrial(Workload workload, String job, Backend backend)
      throws IOException, InterruptedException {
    List<Trial> trials = new ArrayList<>();
    do {
      boolean first = trials.isEmpty();
      StepTimer timer = new StepTimer(first ? warmUp : 0, seconds, MIN_STEPS);
      workload.runSteps(job, backend, timer);
      trials.add(
          new Trial(
              workload.batch() / timer.medianSeconds(),
              timePyTorch(
                  workload, job, first ? modes : List.of(getMode(trials.getFirst().pytorchResult))),
              timer.bytesPerStep()));
    } while (trials.size() < rounds);
    trials.sort(Comparator.comparingDouble(Trial::ratio));
    return trials.get((trials.size() - 1) / 2);
  }

  /** The line that speed.py prints for its fastest mode. */
  private JsonNode timePyTorch(Workload workload, String job, List<String> candidates)
      throws IOException, InterruptedException {
    List<String> arguments = workload.toPyTorchArguments(job, seconds, "cpu", candidates);
    return Collections.max(
        new PythonRunner(python, scriptDirectory, threads).run("speed.py", arguments),
        Comparator.comparingDouble(PyTorchComparison::getThroughput));
  }

  /**
   * Alternates steps with and without exact pairing, so that load variation affects both equally.
   */
  private void printPairingOverhead(Workload workload) {
    try (Backend backend = Backends.open("cpu", threads);
        Trainer independent = workload.trainer(backend);
        Trainer paired = workload.trainer(backend, Coupling.optimalTransport())) {
      double[] ratios = new double[OVERHEAD_STEPS];
      for (int step = -OVERHEAD_STEPS / 2; step < OVERHEAD_STEPS; step++) {
        long start = System.nanoTime();
        independent.step();
        long middle = System.nanoTime();
        paired.step();
        ratios[Math.max(0, step)] = (double) (System.nanoTime() - middle) / (middle - start);
      }
      Arrays.sort(ratios);
      System.out.printf(
          Locale.ROOT,
          "Pairing adds %.1f%% to a step of %s%n",
          100 * (ratios[OVERHEAD_STEPS / 2] - 1),
          workload);
    }
  }

  private static double getThroughput(JsonNode result) {
    return result.path("samples_per_second").asDouble();
  }

  private static String getMode(JsonNode result) {
    return result.path("mode").asString();
  }

  private static String formatInteger(double value) {
    return String.format(Locale.ROOT, "%,.0f", value);
  }
}

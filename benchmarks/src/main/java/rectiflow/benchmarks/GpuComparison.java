package rectiflow.benchmarks;

import java.io.IOException;
import java.io.Writer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.Backends;
import rectiflow.core.backend.Precision;
import rectiflow.flows.Trainer;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectMapper;

/**
 * Checks the tornado backend's losses against the cpu backend's, and then times it against PyTorch.
 * PyTorch takes minutes to compile, so all its processes prepare at once, and are timed one by one.
 */
record GpuComparison(
    PythonRunner runner,
    String pytorchDevice,
    BackendOptions options,
    double seconds,
    boolean printsJson) {
  private static final int MIN_PARITY_STEPS = 3;
  private static final int MAX_PARITY_STEPS = 20;
  private static final long PARITY_NANOS = 15_000_000_000L;
  private static final double WARM_UP_SECONDS = 1;
  private static final int MIN_TIMED_STEPS = 5;
  private static final String ROW_FORMAT = "%-38s %-7s %9s %9s %9s %-20s %7s %7s%n";

  private record Row(Workload workload, String job, Process pytorch) {}

  /** Returns false, without timing anything, if the losses differ. */
  boolean run(List<Workload> workloads, List<String> jobs)
      throws IOException, InterruptedException {
    List<Row> rows = new ArrayList<>();
    try (Backend backend = Backends.open("tornado", options)) {
      for (Workload workload : workloads) {
        for (String job : jobs) {
          List<String> arguments =
              new ArrayList<>(
                  workload.toPyTorchArguments(job, seconds / 3, pytorchDevice, listModes()));
          arguments.addAll(
              options.precision() == Precision.FP32
                  ? List.of("--wait", "--strict-fp32")
                  : List.of("--wait"));
          rows.add(new Row(workload, job, runner.start("speed.py", arguments)));
        }
      }
      if (!workloads.stream().allMatch(workload -> matchesCpu(workload, backend))) {
        return false;
      }
      for (Row row : rows) {
        if (row.pytorch.inputReader().readLine() == null) {
          PythonRunner.readResults(row.pytorch);
        }
      }
      System.err.println("Milliseconds for the median step, on " + backend.description());
      if (!printsJson) {
        System.out.printf(
            ROW_FORMAT,
            "workload",
            "job",
            "Rectiflow",
            "eager",
            "best",
            "best mode",
            "x eager",
            "x best");
      }
      for (Row row : rows) {
        timeRow(row, backend);
      }
      return true;
    } finally {
      rows.forEach(row -> row.pytorch.destroy());
    }
  }

  /** cuDNN keeps its first choice of algorithms, so the autotuned modes come first. */
  private List<String> listModes() {
    List<String> modes = new ArrayList<>();
    if (pytorchDevice.equals("cuda")) {
      modes.addAll(
          options.precision() == Precision.BF16
              ? List.of("bf16+graph", "compiled-bf16+graph")
              : List.of("channels-last+graph", "compiled+graph"));
    }
    modes.addAll(List.of("eager", "channels-last"));
    return modes;
  }

  private boolean matchesCpu(Workload workload, Backend backend) {
    double limit =
        options.precision() == Precision.FP32
            ? 1e-3
            : options.precision() == Precision.TF32 ? 1e-2 : 5e-2;
    try (Backend cpu = Backends.open("cpu", options.threadCount());
        Trainer actual = workload.trainer(backend);
        Trainer expected = workload.trainer(cpu)) {
      long start = System.nanoTime();
      double error = 0;
      while (actual.steps() < MIN_PARITY_STEPS
          || (actual.steps() < MAX_PARITY_STEPS && System.nanoTime() - start < PARITY_NANOS)) {
        error = Math.max(error, Math.abs(actual.step() / expected.step() - 1));
      }
      System.err.printf(
          Locale.ROOT,
          "%s: %d losses within %.1e of the cpu backend's (limit %.0e)%n",
          workload,
          actual.steps(),
          error,
          limit);
      return error <= limit;
    }
  }

  private void timeRow(Row row, Backend backend) throws IOException, InterruptedException {
    StepTimer timer = new StepTimer(WARM_UP_SECONDS, seconds / 2, MIN_TIMED_STEPS);
    row.workload.runSteps(row.job, backend, timer);
    double millis = 1e3 * timer.medianSeconds();
    try (Writer signal = row.pytorch.outputWriter()) {
      signal.write('\n');
    }
    Map<String, Double> pytorchMillis = new LinkedHashMap<>();
    for (JsonNode line : PythonRunner.readResults(row.pytorch)) {
      pytorchMillis.put(
          line.path("mode").asString(),
          1e3 * row.workload.batch() / line.path("samples_per_second").asDouble());
    }
    double eager =
        Math.min(
            Objects.requireNonNull(pytorchMillis.get("eager")),
            Objects.requireNonNull(pytorchMillis.get("channels-last")));
    Map.Entry<String, Double> best =
        Collections.min(pytorchMillis.entrySet(), Map.Entry.comparingByValue());
    if (printsJson) {
      ObjectMapper mapper = new ObjectMapper();
      System.out.println(
          mapper
              .createObjectNode()
              .put("workload", row.workload.toString())
              .put("job", row.job)
              .put("precision", options.precision().toString())
              .put("ratio_eager", eager / millis)
              .put("ratio_best", best.getValue() / millis)
              .put("milliseconds", millis)
              .set("pytorch_milliseconds", mapper.valueToTree(pytorchMillis)));
    } else {
      System.out.printf(
          ROW_FORMAT,
          row.workload,
          row.job,
          format(millis, 3),
          format(eager, 3),
          format(best.getValue(), 3),
          best.getKey(),
          format(eager / millis, 2),
          format(best.getValue() / millis, 2));
    }
  }

  private static String format(double value, int decimalCount) {
    return String.format(Locale.ROOT, "%." + decimalCount + "f", value);
  }
}

package rectiflow.apps.train;

import java.io.IOException;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.io.AtomicFile;
import rectiflow.apps.plot.LossChart;
import rectiflow.apps.report.HtmlReportWriter;
import rectiflow.apps.report.PreviewWriter;
import rectiflow.apps.run.Checkpoint;
import rectiflow.apps.run.MetricsLog;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.RunFile;
import rectiflow.apps.terminal.Plurals;
import rectiflow.apps.terminal.ProgressBar;
import rectiflow.core.InvalidInputException;
import rectiflow.core.MemoryLimitException;
import rectiflow.flows.Flow;
import rectiflow.flows.FlowFile;
import rectiflow.flows.Trainer;
import rectiflow.flows.coupling.CouplingType;
import rectiflow.flows.data.Dataset;
import rectiflow.nn.weights.Safetensors;
import rectiflow.nn.weights.Weights;

/** Steps a trainer, and keeps its locked run directory current. Only rank 0 writes. */
final class TrainingLoop {
  private static final int LARGE_MODEL_PARAMETER_COUNT = 1_000_000;
  private static final int INTERIM_TEST_EXAMPLE_COUNT = 1_000;
  private static final int FINAL_TEST_EXAMPLE_COUNT = 10_000;

  private final JobSession session;
  private final RunDirectory run;
  private final RunConfig config;
  private final Optional<Dataset> test;
  private final Trainer trainer;
  private final ProgressBar progress;
  private final SignalHandler signals;
  private final boolean isLargeModel;
  private final PreviewWriter previews;
  private MetricsLog.PendingLoss pendingLoss = new MetricsLog.PendingLoss(0, 0);
  private OptionalLong savedStep = OptionalLong.empty();
  private boolean canRenderCharts = true;

  TrainingLoop(
      JobSession session, RunDirectory run, RunConfig config, DatasetBundle data, Trainer trainer) {
    this.session = session;
    this.run = run;
    this.config = config;
    this.trainer = trainer;
    progress = session.progress();
    signals = session.signals();
    // Only the training examples have a paired source.
    test = data.test().filter(_ -> config.model().flow().coupling().type() != CouplingType.PAIRED);
    previews =
        new PreviewWriter(
            run, data.train(), config.training().batch().seed(), trainer.getMicroBatchSize());
    isLargeModel =
        config.model().createNetwork().parameters().countTrainableValues()
            > LARGE_MODEL_PARAMETER_COUNT;
  }

  /** Restores the directory's checkpoint, if it has one. */
  void restoreCheckpoint() throws IOException {
    Optional<Checkpoint> stored = Checkpoint.read(run, config);
    session
        .getCluster()
        .requireSame("checkpoints", stored.map(Checkpoint::getChecksum).orElse("none"));
    stored.ifPresent(checkpoint -> {
      trainer.restore(checkpoint.state());
      pendingLoss = checkpoint.pendingLoss();
      savedStep = OptionalLong.of(trainer.steps());
    });
  }

  /** Trains to the end of the budget and returns 0, or returns the exit status of a signal. */
  int train() throws IOException {
    if (!session.getCluster().isRoot()) {
      while (!trainer.isFinished() && signals.allReduceStatus() == 0) {
        trainer.step();
      }
    }
    // The steps of rank 0 match those above, and the others wait here for its files and status.
    return Integer.parseInt(session.getCluster().broadcast(() -> Integer.toString(trainAsRoot())));
  }

  private int trainAsRoot() throws IOException {
    try {
      run.discardAfter(savedStep.orElse(-1));
      return runSteps(new MetricsLog(run.resolve(RunFile.METRICS), trainer, pendingLoss));
    } catch (IOException exception) {
      Throwable cause = exception.getCause() == null ? exception : exception.getCause();
      throw new IOException(
          "cannot write to %s: %s; %s, so free disk space or fix the error, and %s"
              .formatted(
                  run.path(),
                  cause.getMessage(),
                  describeCheckpoint(),
                  session.root().formatResumeHint()),
          exception);
    } catch (ArithmeticException exception) {
      throw new ArithmeticException(
          exception.getMessage() + " (--lr) in a new run; " + describeCheckpoint());
    }
  }

  private int runSteps(MetricsLog metrics) throws IOException {
    CheckpointScheduler scheduler =
        new CheckpointScheduler(trainer, config.output().checkpointEvery());
    runGarbageCollection();
    progress.restartAt(trainer.getProgress());
    double smoothedLoss = 0;
    boolean isFinished = trainer.isFinished();
    int status = 0;
    for (long count = 1; !isFinished && (status = signals.allReduceStatus()) == 0; count++) {
      float loss = trainer.step();
      metrics.addLoss(loss);
      smoothedLoss += (loss - smoothedLoss) * Math.max(0.05, 1.0 / count);
      isFinished = trainer.isFinished();
      if (isFinished || progress.isDue()) {
        progress.update(
            trainer.getProgress(),
            String.format(
                Locale.ROOT,
                "step %,d  loss %.4f  %,.0f %s/s",
                trainer.steps(),
                smoothedLoss,
                trainer.getExampleCount() / trainer.seconds(),
                config.model().schema().describesImages() ? "images" : "rows"));
      }
      if (!isFinished) {
        runPeriodicTasks(metrics, scheduler);
      }
    }
    Flow flow = saveCheckpoint(metrics, scheduler);
    if (!(isFinished && writeReport(flow, metrics, true))) {
      metrics.writeLine(OptionalDouble.empty());
      printStopped();
      return isFinished ? signals.getStatus() : status;
    }
    metrics.sync();
    return 0;
  }

  private void runPeriodicTasks(MetricsLog metrics, CheckpointScheduler scheduler)
      throws IOException {
    // A preview waits for a line that is due anyway, so the lines do not depend on the clock.
    if (config.output().report() && metrics.isDue() && scheduler.isPreviewDue()) {
      double startSeconds = trainer.seconds();
      writeReport(saveCheckpoint(metrics, scheduler), metrics, false);
      scheduler.recordPreview(trainer.seconds() - startSeconds);
      return;
    }
    if (metrics.isDue()) {
      metrics.writeLine(OptionalDouble.empty());
    }
    if (scheduler.isCheckpointDue()) {
      saveCheckpoint(metrics, scheduler);
    }
  }

  private Flow saveCheckpoint(MetricsLog metrics, CheckpointScheduler scheduler)
      throws IOException {
    double startSeconds = trainer.seconds();
    // Both the snapshot and the state reject values that are not finite, before a file is written.
    Flow flow = trainer.snapshot();
    runGarbageCollection();
    new Checkpoint(trainer.state(), config, metrics.sync()).write(run);
    runGarbageCollection();
    boolean hasAdvanced = trainer.steps() > savedStep.orElse(-1);
    if (hasAdvanced && !config.output().report() && run.contains(RunFile.REPORT)) {
      run.deleteReport();
      progress.printLine("Deleted the report and its images, which showed earlier weights");
    }
    savedStep = OptionalLong.of(trainer.steps());
    // Another run may hold the checksum of this file, which a newer format would change.
    if (hasAdvanced || !isModelStored(flow)) {
      Weights weights = FlowFile.toWeights(flow);
      AtomicFile.writeSynced(run.resolve(RunFile.MODEL), out -> Safetensors.write(weights, out));
    }
    scheduler.recordCheckpoint(trainer.seconds() - startSeconds);
    return flow;
  }

  private boolean isModelStored(Flow flow) {
    try {
      return Safetensors.read(run.resolve(RunFile.MODEL))
          .tensors()
          .equals(flow.weights().tensors());
    } catch (IOException | InvalidInputException _) {
      return false;
    }
  }

  /** Starting and saving leave copies of the weights, by which the heap would grow permanently. */
  private void runGarbageCollection() {
    if (isLargeModel) {
      System.gc();
    }
  }

  /** Logs, tests and previews a saved step. Returns false if a signal came first. */
  private boolean writeReport(Flow flow, MetricsLog metrics, boolean isLast) throws IOException {
    signals.setExitCallback(this::printStopped);
    try {
      boolean isEnabled = config.output().report();
      if (isEnabled && signals.getStatus() != 0) {
        return false;
      }
      OptionalDouble testLoss = isEnabled ? computeTestLoss(flow, isLast) : OptionalDouble.empty();
      metrics.writeLine(testLoss);
      if (isEnabled) {
        writeImages(flow, metrics.getChart(), isLast);
        new HtmlReportWriter(run, config).writeReport(trainer, flow, metrics.getChart(), isLast);
      }
      String suffix =
          testLoss.isPresent()
              ? String.format(Locale.ROOT, ", with a test loss of %.4f", testLoss.getAsDouble())
              : "";
      progress.printLine(
          isLast
              ? "Trained %s in %s%s"
                  .formatted(
                      Plurals.format(trainer.steps(), "step"),
                      ProgressBar.formatDuration(trainer.seconds()),
                      suffix)
              : String.format(Locale.ROOT, "Saved at step %,d%s", trainer.steps(), suffix));
      return true;
    } finally {
      signals.setExitCallback(null);
    }
  }

  private OptionalDouble computeTestLoss(Flow flow, boolean isLast) {
    // The test takes about 2% of the time of a short run.
    int count =
        isLast
            ? Math.clamp(
                trainer.getExampleCount() / 16,
                INTERIM_TEST_EXAMPLE_COUNT,
                FINAL_TEST_EXAMPLE_COUNT)
            : INTERIM_TEST_EXAMPLE_COUNT;
    return test.stream()
        .mapToDouble(examples ->
            flow.testLoss(
                examples,
                count,
                config.training().batch().couplingSize(),
                trainer.getMicroBatchSize()))
        .filter(Double::isFinite)
        .findAny();
  }

  /** An image that cannot be rendered must not end a training. */
  private void writeImages(Flow flow, LossChart chart, boolean isLast) throws IOException {
    try {
      if (canRenderCharts && chart.lastLoss().isPresent()) {
        chart.write(run.resolve(RunFile.LOSS_CHART));
      }
    } catch (LinkageError | InternalError error) {
      disableCharts(error);
    }
    try {
      if (canRenderCharts || flow.schema().describesImages()) {
        previews.writePreview(flow, trainer.steps(), isLast);
      }
    } catch (LinkageError | InternalError error) {
      disableCharts(error);
    } catch (ArithmeticException | MemoryLimitException | OutOfMemoryError failure) {
      progress.printLine("Cannot generate a preview: " + failure.getMessage());
    }
  }

  private void disableCharts(Error cause) {
    canRenderCharts = false;
    progress.printLine("Cannot render charts; they need fontconfig and a font (" + cause + ")");
  }

  private void printStopped() {
    progress.printLine(
        String.format(
            Locale.ROOT,
            "Stopped and saved at step %,d; %s",
            trainer.steps(),
            session.root().formatResumeHint()));
  }

  private String describeCheckpoint() {
    return savedStep.isPresent()
        ? String.format(Locale.ROOT, "the checkpoint of step %,d is intact", savedStep.getAsLong())
        : "there is no checkpoint yet";
  }
}

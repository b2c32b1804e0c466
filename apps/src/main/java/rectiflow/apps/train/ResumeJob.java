package rectiflow.apps.train;

import static java.util.Objects.requireNonNullElse;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import rectiflow.apps.config.ComputeConfig;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.run.Checkpoint;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.RunFile;
import rectiflow.core.MemoryLimitException;
import rectiflow.core.backend.Backend;
import rectiflow.flows.Trainer;
import rectiflow.flows.Training;
import rectiflow.flows.model.CustomParts;

/**
 * Continues a run with its stored settings, as {@code train --resume} does. A larger {@link
 * #budget} extends it.
 */
public final class ResumeJob extends RunJob<ResumeJob> {
  private final RunDirectory run;
  private @Nullable String dataName;
  private @Nullable String sourceName;
  private Consumer<ExistingRun> validation = _ -> {};

  private ResumeJob(RunDirectory run) {
    this.run = run;
  }

  /** Resumes the run in this directory. */
  public static ResumeJob of(Path directory) {
    return new ResumeJob(new RunDirectory(directory));
  }

  @Override
  ResumeJob getThis() {
    return this;
  }

  /** The new path of a dataset that has moved. */
  public ResumeJob data(String name) {
    dataName = name;
    return this;
  }

  /** The new path of a source dataset that has moved. */
  public ResumeJob source(String name) {
    sourceName = name;
    return this;
  }

  /** Adds a check of the stored run, which may throw before anything is changed. */
  public ResumeJob validate(Consumer<ExistingRun> check) {
    validation = validation.andThen(check);
    return this;
  }

  /** Trains to the end of the budget. */
  @SuppressWarnings("try") // The lock is only held.
  public JobResult run() throws IOException {
    try (Closeable lock = context.cluster().lockOnRoot(run::reopen)) {
      ExistingRun existing = new ExistingRun(run, run.readConfig());
      RunConfig stored = existing.config();
      // Corruption is reported before a corrupt setting can cause another failure.
      Checkpoint.read(run, stored);
      validation.accept(existing);
      ComputeConfig compute = resolveCompute(existing);
      boolean readsData =
          !stored.hasTeacher()
              || stored.pairs().invertedFraction() > 0
              || dataName != null
              || sourceName != null;
      Optional<TrainingData> data =
          readsData
              ? Optional.of(
                  context
                      .cluster()
                      .runOnRootFirst(
                          () -> existing.reloadData(context.resolver(), dataName, sourceName)))
              : Optional.empty();
      RunConfig config =
          stored
              .withData(
                  data.map(loaded ->
                          stored
                              .data()
                              .withNames(
                                  loaded.data().name(),
                                  loaded.source().map(DatasetBundle::name).orElse("")))
                      .orElse(stored.data()))
              .withTraining(
                  stored
                      .training()
                      .withLength(requireNonNullElse(budget, stored.training().length())))
              .withRuntime(compute, resolveOutput(stored.output()));
      checkSameInAllProcesses(config);
      try (Backend backend = context.backends().apply(compute)) {
        return new JobResult(
            run,
            config,
            stored.hasTeacher()
                ? resumeStudent(existing, config, data, backend)
                : resumeTraining(existing, config, data.orElseThrow(), backend));
      }
    }
  }

  private ComputeConfig resolveCompute(ExistingRun existing) {
    ComputeConfig stored = existing.config().compute();
    // Another process count divides the cores anew, and changes the rounding anyway.
    boolean keepsThreads = stored.processCount() == context.cluster().team().size();
    if (backendName != null) {
      existing.requireUnchanged("--backend", backendName, Optional.of(stored.backend()));
    }
    if (precision != null) {
      existing.requireUnchanged(
          "--precision", precision.toString(), Optional.of(stored.precision().toString()));
    }
    if (threadCount != null && keepsThreads) {
      existing.requireUnchanged(
          "--threads", threadCount.toString(), Optional.of(Integer.toString(stored.threadCount())));
    }
    return context.resolveCompute(
        stored.backend(),
        stored.precision(),
        keepsThreads ? Integer.valueOf(stored.threadCount()) : threadCount);
  }

  private int resumeStudent(
      ExistingRun existing, RunConfig config, Optional<TrainingData> data, Backend backend)
      throws IOException {
    // With a checkpoint, the last round writes the config once it has checked the budget against
    // it.
    if (context.cluster().isRoot() && !run.contains(RunFile.CHECKPOINT)) {
      run.writeConfig(config);
    }
    try (JobSession session = JobSession.open(context, run, backend)) {
      return new ReflowPipeline(
              session, config, data.map(loaded -> loaded.data().train()), Optional.of(existing))
          .train();
    }
  }

  private int resumeTraining(
      ExistingRun existing, RunConfig config, TrainingData data, Backend backend)
      throws IOException {
    try (Trainer trainer = startTrainer(existing, config, data, backend);
        JobSession session = JobSession.open(context, run, backend)) {
      TrainingLoop loop = new TrainingLoop(session, run, config, data.data(), trainer);
      loop.restoreCheckpoint();
      if (context.cluster().isRoot()) {
        existing.updateConfig(config, trainer, 0);
      }
      ConsoleReporter.printHeader(session, run, data.data(), config.model());
      ConsoleReporter.printResumeStatus(trainer, session.progress());
      return loop.train();
    }
  }

  private Trainer startTrainer(
      ExistingRun existing, RunConfig config, TrainingData data, Backend backend)
      throws IOException {
    Training training = config.createTraining(CustomParts.NONE).team(context.cluster().team());
    data.source().ifPresent(source -> training.source(source.train()));
    existing.readInitialWeights().ifPresent(training::initialWeights);
    try {
      return training.start(data.data().train(), config.training().length(), backend);
    } catch (MemoryLimitException exception) {
      throw exception.withHint("resume this run on a machine with more memory");
    }
  }
}

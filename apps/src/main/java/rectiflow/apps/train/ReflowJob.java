package rectiflow.apps.train;

import static java.util.Objects.requireNonNullElse;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Consumer;
import rectiflow.apps.config.OutputConfig;
import rectiflow.apps.config.PairGenerationConfig;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.run.PairFile;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.RunFile;
import rectiflow.apps.run.StoredModel;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Backend;
import rectiflow.flows.Budget;
import rectiflow.flows.Flow;
import rectiflow.flows.Sampler;
import rectiflow.flows.Training;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.objective.Distillation;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.objective.Reflow;
import rectiflow.flows.train.MemoryEstimator;
import rectiflow.flows.train.TrainingSpec;

/**
 * Trains a new run on the pairs of an existing one, as {@code reflow} and {@code distill} do.
 *
 * {@snippet :
 * ReflowJob.reflow(Path.of("teacher")).rounds(2).run(Path.of("straight"));
 * ReflowJob.distill(Path.of("straight"), 1).run(Path.of("fast"));
 * }
 */
public final class ReflowJob extends RunJob<ReflowJob> {
  /** The default steps of a round on images. */
  public static final int IMAGE_STEP_COUNT = 6_000;

  /** The same on vectors. */
  public static final int VECTOR_STEP_COUNT = 10_000;

  private final RunDirectory teacher;
  private final Objective objective;
  private final PairSettings pairs = new PairSettings();
  private int roundCount = 1;
  private Consumer<Training> configuration = _ -> {};

  private ReflowJob(Path teacher, Objective objective) {
    this.teacher = new RunDirectory(teacher);
    this.objective = objective;
  }

  /** Straightens the flow of the run in {@code teacher}. */
  public static ReflowJob reflow(Path teacher) {
    return new ReflowJob(teacher, new Reflow());
  }

  /** Distills it into a generator of {@code stepCount} Euler steps. */
  public static ReflowJob distill(Path teacher, int stepCount) {
    return new ReflowJob(teacher, new Distillation(stepCount));
  }

  @Override
  ReflowJob getThis() {
    return this;
  }

  /**
   * The number of rounds. Each gets the whole budget of steps or epochs, or its part of minutes.
   */
  public ReflowJob rounds(int count) {
    if (count < 1) {
      throw new InvalidInputException("--rounds must be at least 1, but got %d", count);
    }
    roundCount = count;
    return this;
  }

  /** Sets how pairs are generated. */
  public ReflowJob pairs(Consumer<PairSettings> change) {
    change.accept(pairs);
    return this;
  }

  /** Sets the student's hyperparameters. */
  public ReflowJob configure(Consumer<Training> change) {
    configuration = configuration.andThen(change);
    return this;
  }

  /** Trains into a new or empty directory. */
  public JobResult run(Path directory) throws IOException {
    return run(Optional.of(new RunDirectory(directory)));
  }

  /** Trains into a numbered directory beside the teacher's. */
  public JobResult run() throws IOException {
    return run(Optional.empty());
  }

  @SuppressWarnings("try") // The lock is only held.
  private JobResult run(Optional<RunDirectory> directory) throws IOException {
    RunConfig teacherConfig = teacher.readConfig();
    if (directory.isPresent()) {
      directory.get().requireUnused();
    }
    try (Backend backend = context.backends().apply(resolveCompute())) {
      RunConfig config = createConfig(teacherConfig, backend);
      checkSameInAllProcesses(config);
      Optional<Dataset> realExamples =
          config.pairs().invertedFraction() > 0
              ? Optional.of(
                  new ExistingRun(teacher, teacherConfig)
                      .reloadData(context.resolver(), null, null)
                      .data()
                      .train())
              : Optional.empty();
      // The directory is created last, so that an invalid setting leaves nothing behind.
      RunDirectory run = directory.isPresent() ? directory.get() : createSibling();
      try (Closeable lock = context.cluster().lockOnRoot(() -> run.create(config));
          JobSession session = JobSession.open(context, run, backend)) {
        return new JobResult(
            run,
            config,
            new ReflowPipeline(session, config, realExamples, Optional.empty()).train());
      }
    }
  }

  private RunConfig createConfig(RunConfig teacherConfig, Backend backend) throws IOException {
    Flow flow = StoredModel.of(teacher, teacherConfig).load(context.resolver(), backend);
    Training training = flow.createStudent(objective).team(context.cluster().team());
    configuration.accept(training);
    TrainingSpec spec = training.resolve(backend);
    int defaultStepCount = flow.schema().describesImages() ? IMAGE_STEP_COUNT : VECTOR_STEP_COUNT;
    Budget.Limit length = requireNonNullElse(budget, Budget.steps(defaultStepCount));
    double stepCount =
        switch (length.unit()) {
          case STEPS -> length.amount();
          case EPOCHS -> defaultStepCount;
          case MINUTES -> Double.POSITIVE_INFINITY;
        };
    double exampleCount = stepCount * spec.batch().size();
    boolean reusesPairs =
        objective instanceof Distillation
            && roundCount == 1
            && pairs.allowsReuse(countStoredPairs(teacherConfig), exampleCount);
    PairGenerationConfig pairConfig =
        pairs.resolve(teacherConfig, spec, length, roundCount, reusesPairs, exampleCount);
    checkFeasible(spec, pairConfig, flow);
    return RunConfig.describe(
        spec,
        length,
        teacherConfig.data().withInitialWeights(teacher.resolve(RunFile.MODEL), flow.weights()),
        pairConfig,
        resolveCompute(),
        resolveOutput(OutputConfig.DEFAULT),
        options);
  }

  private int countStoredPairs(RunConfig teacherConfig) throws IOException {
    PairFile file = PairFile.open(teacher, teacherConfig.model().schema());
    // If a source dataset had too few examples for the requested pairs, it still has.
    int count =
        teacherConfig.data().source().isEmpty() ? file.getCount() : teacherConfig.pairs().count();
    return file.isComplete() ? count : 0;
  }

  /** Detects now what would otherwise fail only after all pairs are generated. */
  private static void checkFeasible(TrainingSpec spec, PairGenerationConfig pairConfig, Flow flow) {
    Sampler sampler = pairConfig.createSampler(flow);
    if (!pairConfig.reusesPairs()) {
      sampler.startPoints(1);
    }
    OptionalInt size = MemoryEstimator.findMaxMicroBatchSize(spec, flow.backend());
    if (size.orElse(0) < spec.batch().microBatchSize()) {
      throw new InvalidInputException(
          "a batch of %d cannot be trained in this memory; %s",
          spec.batch().microBatchSize(),
          size.isPresent()
              ? "use --micro-batch " + size.getAsInt()
              : "use fewer --sample-steps, or a --batch of at least 2");
    }
  }

  private RunDirectory createSibling() throws IOException {
    Path path = teacher.path().toRealPath();
    return RunDirectory.createNumbered(
        context.cluster(), path.resolveSibling(""), path.getFileName() + "-" + objective.getName());
  }
}

package rectiflow.apps.eval;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import rectiflow.apps.config.ComputeConfig;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.report.HtmlReportWriter;
import rectiflow.apps.run.JobContext;
import rectiflow.apps.run.ProgressListener;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.StoredModel;
import rectiflow.apps.terminal.ProgressBar;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Backend;
import rectiflow.flows.Flow;
import rectiflow.flows.eval.EvaluationResult;
import rectiflow.flows.eval.Evaluator;
import rectiflow.flows.metric.FeatureArchitecture;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.objective.TimeDistribution;

/** Evaluates a run directory or a model file, as {@code eval} does. Each setter returns this. */
public final class EvaluationJob {
  private final Path path;
  private JobContext context = JobContext.createDefault();
  private @Nullable ComputeConfig compute;
  private @Nullable String dataName;
  private @Nullable FeatureArchitecture architecture;
  private boolean writesReport = true;
  private Consumer<Evaluator> configuration = _ -> {};

  private EvaluationJob(Path path) {
    this.path = path;
  }

  /** Evaluates the model at this path. */
  public static EvaluationJob of(Path path) {
    return new EvaluationJob(path);
  }

  /** The environment; by default {@link JobContext#createDefault}. */
  public EvaluationJob context(JobContext value) {
    context = value;
    return this;
  }

  /** The backend; by default the fastest. */
  public EvaluationJob compute(ComputeConfig value) {
    compute = value;
    return this;
  }

  /** The path or built-in name of the real data; by default the run's own. */
  public EvaluationJob data(String name) {
    dataName = name;
    return this;
  }

  /** The feature network that scores images; by default the strided one. */
  public EvaluationJob features(FeatureArchitecture value) {
    architecture = value;
    return this;
  }

  /** Whether the result is added to a run's report, as it is by default. */
  public EvaluationJob report(boolean isEnabled) {
    writesReport = isEnabled;
    return this;
  }

  /** Sets the sample count, the solvers and the like. */
  public EvaluationJob configure(Consumer<Evaluator> change) {
    configuration = configuration.andThen(change);
    return this;
  }

  /** Loads the model and the data, and evaluates. */
  public EvaluationResult run() throws IOException {
    StoredModel model = StoredModel.open(path);
    RunDirectory run = new RunDirectory(path);
    Optional<RunConfig> config = run.isRun() ? Optional.of(run.readConfig()) : Optional.empty();
    if (architecture != null && !model.getSchema().describesImages()) {
      throw new InvalidInputException("--features applies only to images");
    }
    try (Backend backend =
            context
                .backends()
                .apply(requireNonNullElse(compute, context.resolveCompute(null, null, null)));
        ProgressBar progress = context.progressBars().get()) {
      Flow flow = model.load(context.resolver(), backend);
      DatasetBundle data = readData(model);
      data.warnings().forEach(progress::printLine);
      FeatureCache cache =
          new FeatureCache(context.resolver().downloads().getFeatureDirectory(), progress);
      Evaluator evaluator =
          Evaluator.of(flow, data.train())
              .names(data.name(), data.classNames())
              .onProgress(new ProgressListener(progress, "solving"))
              .featureNetwork(examples ->
                  cache.getOrTrain(
                      data,
                      examples,
                      requireNonNullElse(architecture, FeatureArchitecture.STRIDED),
                      backend));
      data.test().ifPresent(evaluator::testSet);
      config.stream()
          .flatMapToInt(
              stored -> TimeDistribution.findGridSize(stored.training().batch().times()).stream())
          .filter(stepCount -> stepCount <= Objective.MAX_STEP_COUNT)
          .forEach(evaluator::trajectorySteps);
      configuration.accept(evaluator);
      EvaluationResult result = evaluator.evaluate();
      if (writesReport && config.isPresent()) {
        EvaluationPage.write(
            result, new HtmlReportWriter(run, config.get()), flow.weights(), progress);
      }
      return result;
    }
  }

  private DatasetBundle readData(StoredModel model) throws IOException {
    if (dataName != null) {
      return model.createDataReader(context.resolver()).readLabeledExamples(dataName);
    }
    if (model.data().name().isEmpty()) {
      throw new InvalidInputException("a model file does not record its data; name it with --data");
    }
    try {
      return model.createDataReader(context.resolver()).readTrainingData();
    } catch (InvalidInputException exception) {
      throw new InvalidInputException(
          "the run's data cannot be read; restore it, or give its new path with --data: %s",
          String.valueOf(exception.getMessage()));
    }
  }
}

package rectiflow.apps.train;

import static java.util.Objects.requireNonNullElse;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import rectiflow.apps.config.DataConfig;
import rectiflow.apps.config.OutputConfig;
import rectiflow.apps.config.PairGenerationConfig;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.mpi.Cluster;
import rectiflow.apps.run.RunDirectory;
import rectiflow.core.InvalidInputException;
import rectiflow.core.MemoryLimitException;
import rectiflow.core.backend.Backend;
import rectiflow.flows.Budget;
import rectiflow.flows.Flow;
import rectiflow.flows.Recipe;
import rectiflow.flows.Trainer;
import rectiflow.flows.Training;
import rectiflow.flows.model.NetworkConfig;
import rectiflow.flows.schema.Schema;
import rectiflow.flows.train.TrainingSpec;

/**
 * Trains a built-in network into a new run directory, as {@code train} does.
 *
 * {@snippet :
 * TrainingJob.of(Datasets.load("mnist"))
 *     .recipe(Recipe.CLASSIC)
 *     .configure(training -> training.batch(64))
 *     .run(Path.of("runs/classic"));
 * }
 */
public final class TrainingJob extends RunJob<TrainingJob> {
  /** The budget of the built-in digits, which is small so that a first try ends quickly. */
  public static final int DIGITS_STEP_COUNT = 1_000;

  private static final double DIGITS_GUIDANCE = 2;

  private final TrainingData.Loader loader;
  private Recipe recipe = Recipe.STANDARD;
  private @Nullable Path initialWeightsFile;
  private BiFunction<NetworkConfig, Boolean, NetworkConfig> networkOverride =
      (defaults, _) -> defaults;
  private Consumer<Training> configuration = _ -> {};

  private TrainingJob(TrainingData.Loader loader) {
    this.loader = loader;
  }

  /** Trains from noise to a dataset. */
  public static TrainingJob of(DatasetBundle data) {
    return of((_, _) -> new TrainingData(data, Optional.empty(), data.tableSchema().label()));
  }

  /** Trains from a source dataset to another. */
  public static TrainingJob of(DatasetBundle data, DatasetBundle source) {
    return of((_, _) -> new TrainingData(data, Optional.of(source), data.tableSchema().label()));
  }

  /** Trains on data that is loaded when the job runs. */
  public static TrainingJob of(TrainingData.Loader loader) {
    return new TrainingJob(loader);
  }

  @Override
  TrainingJob getThis() {
    return this;
  }

  /** The recipe that gives the network, the budget and the hyperparameters their defaults. */
  public TrainingJob recipe(Recipe value) {
    recipe = value;
    return this;
  }

  /** The network; by default that of the initial weights, or else the recipe's. */
  public TrainingJob network(NetworkConfig value) {
    return adjustNetwork((_, _) -> value);
  }

  /** Changes the default network, given it and whether it is that of the initial weights. */
  public TrainingJob adjustNetwork(BiFunction<NetworkConfig, Boolean, NetworkConfig> change) {
    networkOverride = change;
    return this;
  }

  /** Starts from a safetensors file. With a budget of 0 steps, the job only imports it. */
  public TrainingJob initialWeights(Path file) {
    initialWeightsFile = file;
    return this;
  }

  /** Sets hyperparameters, the path, the coupling and the like. */
  public TrainingJob configure(Consumer<Training> change) {
    configuration = configuration.andThen(change);
    return this;
  }

  /** Trains into a new or empty directory. */
  public JobResult run(Path directory) throws IOException {
    RunDirectory run = new RunDirectory(directory);
    run.requireUnused();
    return run(Optional.of(run));
  }

  /** Trains into the first of {@code runs/DATA-1}, {@code runs/DATA-2}, ... that does not exist. */
  public JobResult run() throws IOException {
    return run(Optional.empty());
  }

  @SuppressWarnings("try") // The lock is only held.
  private JobResult run(Optional<RunDirectory> directory) throws IOException {
    Cluster cluster = context.cluster();
    try (Backend backend = context.backends().apply(resolveCompute())) {
      Optional<InitialWeights> initial =
          initialWeightsFile == null
              ? Optional.empty()
              : Optional.of(InitialWeights.read(initialWeightsFile));
      TrainingData loaded =
          cluster.runOnRootFirst(() ->
              loader.load(context.resolver(), initial.flatMap(InitialWeights::getNamedSchema)));
      Training training = createTraining(loaded, initial, backend);
      TrainingData data = loaded.alignPairs(training.getCoupling());
      data.source().ifPresent(source -> training.source(source.train()));
      RunConfig config =
          createConfig(training.resolve(data.data().train(), backend), data, initial);
      checkSameInAllProcesses(config);
      // The directory is created last, so that an invalid setting leaves nothing behind.
      try (Trainer trainer = startTrainer(training, data, config, backend)) {
        RunDirectory run =
            directory.isPresent()
                ? directory.get()
                : RunDirectory.createNumbered(cluster, Path.of("runs"), getBaseName(data.data()));
        try (JobSession session = JobSession.open(context, run, backend);
            Closeable lock = cluster.lockOnRoot(() -> run.create(config))) {
          ConsoleReporter.printHeader(session, run, data.data(), config.model());
          return new JobResult(
              run, config, new TrainingLoop(session, run, config, data.data(), trainer).train());
        }
      }
    }
  }

  private Training createTraining(
      TrainingData loaded, Optional<InitialWeights> initial, Backend backend) {
    DatasetBundle data = loaded.data();
    Schema schema = data.createSchema();
    Optional<NetworkConfig> storedNetwork = initial.flatMap(InitialWeights::getNetwork);
    NetworkConfig network =
        networkOverride.apply(
            storedNetwork.orElseGet(() -> recipe.getNetwork(schema.shape(), backend.isGpu())),
            storedNetwork.isPresent());
    Training training =
        Flow.training(network.create(schema.shape(), schema.classNames().size()))
            .recipe(recipe)
            .schema(schema)
            .team(context.cluster().team());
    if (isFirstTry(data)) {
      training.adjustSampling(sampling -> sampling.withGuidance(DIGITS_GUIDANCE));
    }
    initial.ifPresent(weights -> {
      weights.applyDefaults(training, data, isImport());
      try {
        training.initialWeights(weights.weights());
      } catch (InvalidInputException exception) {
        throw new InvalidInputException(
            "%s does not match %s: %s; give the --recipe, --model, --width and --unconditional that it was trained with",
            weights.file(),
            ConsoleReporter.describeNetwork(network, schema),
            String.valueOf(exception.getMessage()));
      }
    });
    configuration.accept(training);
    return training;
  }

  private RunConfig createConfig(
      TrainingSpec spec, TrainingData data, Optional<InitialWeights> initial) {
    if (spec.formulation().source().isGaussian() == data.source().isPresent()
        || spec.initialWeights().isPresent() != initial.isPresent()
        || spec.formulation().objective().needsPairs()) {
      throw new InvalidInputException(
          "a run takes its source from TrainingJob.of, its weights from initialWeights, and pairs from ReflowJob");
    }
    DataConfig dataConfig = data.describe();
    RunConfig config =
        RunConfig.describe(
            spec,
            requireNonNullElse(
                budget,
                isFirstTry(data.data()) ? Budget.steps(DIGITS_STEP_COUNT) : recipe.getBudget()),
            initial
                .map(weights -> dataConfig.withInitialWeights(weights.file(), weights.weights()))
                .orElse(dataConfig),
            PairGenerationConfig.NONE,
            resolveCompute(),
            resolveOutput(OutputConfig.DEFAULT),
            options);
    if (isImport()) {
      initial.ifPresent(weights -> weights.checkImport(config.model().flow()));
    }
    return config;
  }

  private static Trainer startTrainer(
      Training training, TrainingData data, RunConfig config, Backend backend) {
    try {
      return training.start(data.data().train(), config.training().length(), backend);
    } catch (MemoryLimitException exception) {
      throw exception.withHint(MemoryAdvice.suggestOptions(config, backend));
    }
  }

  private boolean isImport() {
    return Budget.steps(0).equals(budget);
  }

  private boolean isFirstTry(DatasetBundle data) {
    return recipe == Recipe.STANDARD && data.name().equals(DatasetBundle.DIGITS);
  }

  private static String getBaseName(DatasetBundle data) {
    return String.valueOf(Path.of(data.name()).getFileName())
        .replaceFirst("(?i)\\.(csv|tsv|npy|npz)$", "");
  }
}

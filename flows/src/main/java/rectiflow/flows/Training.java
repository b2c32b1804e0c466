package rectiflow.flows;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.DoubleUnaryOperator;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import rectiflow.core.InvalidInputException;
import rectiflow.core.MemoryLimitException;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Session;
import rectiflow.flows.batch.BatchConfig;
import rectiflow.flows.batch.Communicator;
import rectiflow.flows.batch.Prefetcher;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.coupling.CouplingType;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.DatasetChecks;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.data.Source;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.model.SamplingConfig;
import rectiflow.flows.objective.Loss;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.objective.Times;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.Prediction;
import rectiflow.flows.schema.Schema;
import rectiflow.flows.train.MemoryEstimator;
import rectiflow.flows.train.OptimizationConfig;
import rectiflow.flows.train.OptimizerConfig;
import rectiflow.flows.train.TrainingSpec;
import rectiflow.nn.model.Network;
import rectiflow.nn.optim.Optimizer;
import rectiflow.nn.optim.Schedule;
import rectiflow.nn.weights.Weights;

/**
 * Builds a training. Each setting has a {@linkplain Defaults default}; each setter returns this.
 */
public final class Training {
  private final Network network;
  private Recipe recipe = Recipe.STANDARD;
  private Schema schema;
  private Objective objective = Objective.flow();
  private FlowPath path = FlowPath.linear();
  private Prediction prediction = Prediction.VELOCITY;
  private Coupling coupling = Coupling.independent();
  private Source source = Source.gaussian();
  private @Nullable Dataset sourceData;
  private @Nullable Normalizer normalizer;
  private @Nullable List<Normalizer> conditionNormalizers;
  private @Nullable Integer batchSize;
  private int maxMicroBatchSize = Integer.MAX_VALUE;
  private @Nullable Integer couplingSize;
  private boolean flips;
  private @Nullable Times times;
  private @Nullable DoubleUnaryOperator timeWeight;
  private double labelDropout = Defaults.LABEL_DROPOUT;
  private long seed;
  private @Nullable Loss loss;
  private UnaryOperator<Optimizer> optimizerOverride = UnaryOperator.identity();
  private @Nullable Double learningRate;
  private @Nullable Schedule schedule;
  private @Nullable Double clipNorm;
  private @Nullable Double emaDecay;
  private UnaryOperator<SamplingConfig> samplingOverride = UnaryOperator.identity();
  private @Nullable Weights initialWeights;
  private Team team = Team.ALONE;

  Training(Network network) {
    this.network = network;
    schema = Schema.createUnnamed(network);
  }

  /** The recipe that gives the other settings their defaults. */
  public Training recipe(Recipe value) {
    recipe = value;
    return this;
  }

  /** The names of the classes and columns, which the model and its file then carry. */
  public Training schema(Schema value) {
    schema = value.adaptTo(network);
    return this;
  }

  /** What the network learns; by default flow matching. See also {@link Flow#createStudent}. */
  public Training objective(Objective value) {
    objective = value;
    return this;
  }

  /** The probability path; by default a straight line. */
  public Training path(FlowPath value) {
    path = value;
    return this;
  }

  /** What the network outputs; by default the velocity. */
  public Training predict(Prediction value) {
    prediction = value;
    return this;
  }

  /** How source points are paired with examples; by default independently. */
  public Training coupling(Coupling value) {
    coupling = value;
    return this;
  }

  /**
   * The size of each transport problem; by default the batch size. Larger gives straighter flows.
   */
  public Training couplingBatch(int size) {
    require(size >= 1, "the coupling batch size must be at least 1", size);
    couplingSize = size;
    return this;
  }

  /** Starts from these examples instead of noise. Their own classes are ignored. */
  public Training source(Dataset examples) {
    DatasetChecks.checkShape(network, examples, "source");
    sourceData = examples;
    return this;
  }

  /** The model's units. By default pixels are mapped to [-1, 1], and columns are standardized. */
  public Training normalizer(Normalizer value) {
    normalizer = value;
    return this;
  }

  /** Sets the path, prediction type, coupling, source, normalizers and objective at once. */
  public Training formulation(Formulation value) {
    source = value.source();
    conditionNormalizers = value.conditionNormalizers();
    return path(value.path())
        .predict(value.prediction())
        .coupling(value.coupling())
        .normalizer(value.normalizer())
        .objective(value.objective());
  }

  /** The number of examples in a step. */
  public Training batch(int size) {
    require(size >= 1, "the batch size must be at least 1", size);
    batchSize = size;
    return this;
  }

  /**
   * Gradient accumulation over at most {@code size} examples at once. Batch norm sees only those.
   */
  public Training microBatch(int size) {
    require(size >= 1, "the micro-batch size must be at least 1", size);
    maxMicroBatchSize = size;
    return this;
  }

  /** Shards each batch among processes, with the same effects as {@link #microBatch}. */
  public Training team(Team value) {
    team = value;
    return this;
  }

  /** Mirrors each image with probability 1/2, together with its paired source and conditions. */
  public Training flip(boolean isEnabled) {
    if (isEnabled && network.shape().rank() != 3) {
      throw new InvalidInputException("only images can be flipped");
    }
    flips = isEnabled;
    return this;
  }

  /** The distribution of training times. */
  public Training times(Times value) {
    times = value;
    return this;
  }

  /** The weight of the loss at each time; by default 1. */
  public Training timeWeight(DoubleUnaryOperator weight) {
    timeWeight = weight;
    return this;
  }

  /** The probability of dropping an example's condition. With 0, guidance is unsupported. */
  public Training labelDropout(double probability) {
    require(
        probability >= 0 && probability < 1,
        "label dropout must be at least 0 and below 1",
        probability);
    labelDropout = probability;
    return this;
  }

  /** The seed of the initial weights, the data order, the noise and the times; by default 0. */
  public Training seed(long value) {
    seed = value;
    return this;
  }

  /** The distance between the network's output and its target. */
  public Training loss(Loss value) {
    loss = value;
    return this;
  }

  /** The optimizer; by default Muon for images and Adam for vectors. */
  public Training optimizer(Optimizer value) {
    optimizerOverride = _ -> OptimizerConfig.describe(value);
    return this;
  }

  /** Changes the default optimizer, as in {@code config -> config.withWeightDecay(0.1)}. */
  public Training adjustOptimizer(UnaryOperator<OptimizerConfig> change) {
    optimizerOverride = optimizer -> change.apply((OptimizerConfig) optimizer);
    return this;
  }

  /** The peak learning rate. */
  public Training learningRate(double rate) {
    require(rate > 0 && Double.isFinite(rate), "the learning rate must be above 0", rate);
    learningRate = rate;
    return this;
  }

  /** The learning-rate schedule; by default {@link Schedule#trapezoid}. */
  public Training schedule(Schedule value) {
    schedule = value;
    return this;
  }

  /** The gradient clipping norm, or 0 for none. */
  public Training clip(double norm) {
    require(norm >= 0 && Double.isFinite(norm), "the clipping norm must be 0 or more", norm);
    clipNorm = norm;
    return this;
  }

  /** The decay of the weights' exponential moving average, or 0 to use the last weights. */
  public Training emaDecay(double decay) {
    require(decay >= 0 && decay < 1, "the EMA decay must be at least 0 and below 1", decay);
    emaDecay = decay;
    return this;
  }

  /** Changes the trained model's default solver and guidance. Changes apply in order. */
  public Training adjustSampling(UnaryOperator<SamplingConfig> change) {
    samplingOverride = samplingOverride.andThen(change)::apply;
    return this;
  }

  /** Starts from these weights instead of random ones. */
  public Training initialWeights(Weights weights) {
    network.parameters().check(weights);
    initialWeights = weights;
    return this;
  }

  /** The path that is set. */
  public FlowPath getPath() {
    return path;
  }

  /** The coupling that is set. */
  public Coupling getCoupling() {
    return coupling;
  }

  /** Trains to the end of the budget. */
  public Flow fit(Dataset data, Budget budget, Backend backend) {
    try (Trainer trainer = start(data, budget, backend)) {
      while (!trainer.isFinished()) {
        trainer.step();
      }
      return trainer.snapshot();
    }
  }

  /** Compiles the training step, for a caller that takes the steps itself. */
  public Trainer start(Dataset data, Budget budget, Backend backend) {
    TrainingSpec spec = resolve(data, backend);
    Session session = backend.newSession();
    try {
      return new Trainer(spec, data, budget, backend, session);
    } catch (RuntimeException | Error failure) {
      session.close();
      if (failure instanceof MemoryLimitException exception) {
        OptionalInt size = MemoryEstimator.findMaxMicroBatchSize(spec, backend);
        throw exception.withHint(
            size.isPresent()
                ? "a batch of "
                    + size.getAsInt()
                    + " fits, and so does this one with a micro-batch of "
                    + size.getAsInt()
                : "no batch fits, so use a narrower network or a smaller coupling batch");
      }
      throw failure;
    }
  }

  /** Resolves every default for a dataset and a backend. */
  public TrainingSpec resolve(Dataset data, Backend backend) {
    DatasetChecks.checkTrainingData(network, data);
    if (objective.needsPairs() && normalizer == null) {
      throw new InvalidInputException(
          "a student needs a teacher; start with Flow.reflow, Flow.distill or Flow.createStudent");
    }
    return resolve(
        sourceData == null
            ? source
            : Source.of(
                coupling.type() == CouplingType.PAIRED
                    ? sourceData.withLabelsOf(data)
                    : sourceData.withoutLabels()),
        Objects.requireNonNullElseGet(normalizer, () -> fitNormalizer(data)),
        Objects.requireNonNullElseGet(
            conditionNormalizers, () -> data.conditions().stream().map(Normalizer::fit).toList()),
        backend);
  }

  /** Resolves the defaults without a dataset, which needs a {@link #formulation}. */
  public TrainingSpec resolve(Backend backend) {
    if (normalizer == null || conditionNormalizers == null) {
      throw new InvalidInputException(
          "without a formulation, the settings depend on the dataset; pass it to resolve");
    }
    return resolve(source, normalizer, conditionNormalizers, backend);
  }

  private Normalizer fitNormalizer(Dataset data) {
    return schema.describesImages()
        ? recipe.getPixelNormalizer()
        : schema
            .table()
            .createNormalizer(sourceData == null ? List.of(data) : List.of(data, sourceData));
  }

  private TrainingSpec resolve(
      Source start, Normalizer units, List<Normalizer> conditionUnits, Backend backend) {
    if (flips && objective.needsPairs()) {
      throw new InvalidInputException(
          "a teacher's pairs cannot be flipped, since its flow need not be mirror-symmetric");
    }
    Formulation formulation =
        new Formulation(
            path, prediction, coupling, start, units, conditionUnits, labelDropout > 0, objective);
    formulation.checkNormalizers(network);
    Defaults defaults = recipe.getDefaults(network.shape(), formulation, backend.isGpu());
    int size = requireNonNullElse(batchSize, defaults.batchSize());
    Times trainingTimes = requireNonNullElse(times, defaults.times());
    objective.checkTimes(trainingTimes);
    SamplingConfig sampling =
        samplingOverride.apply(defaults.getSampling(objective, trainingTimes));
    formulation.checkSolver(sampling.createSolver());
    boolean supportsGuidance =
        labelDropout > 0 && (network.classes() > 0 || !conditionUnits.isEmpty());
    OptimizationConfig base = defaults.optimization();
    return new TrainingSpec(
        network,
        schema,
        formulation,
        supportsGuidance ? sampling : sampling.withGuidance(1),
        new BatchConfig(
            size,
            Math.min(maxMicroBatchSize, size),
            requireNonNullElse(couplingSize, size),
            flips,
            trainingTimes,
            labelDropout,
            seed),
        new OptimizationConfig(
            requireNonNullElse(loss, base.loss()),
            optimizerOverride.apply(base.optimizer()),
            requireNonNullElse(learningRate, base.learningRate()),
            requireNonNullElse(schedule, base.schedule()),
            requireNonNullElse(clipNorm, base.clipNorm()),
            requireNonNullElse(emaDecay, base.emaDecay())),
        Optional.ofNullable(timeWeight),
        Optional.ofNullable(initialWeights),
        new Communicator(team.rank(), team.size(), team::sum),
        Prefetcher.countThreads(backend.isGpu()));
  }

  private static void require(boolean isValid, String rule, Number value) {
    if (!isValid) {
      throw new InvalidInputException("%s, but got %s", rule, value);
    }
  }
}

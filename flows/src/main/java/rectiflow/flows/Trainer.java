package rectiflow.flows;

import java.util.List;
import java.util.Map;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.batch.BatchLoader;
import rectiflow.flows.batch.Prefetcher;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.model.SamplingConfig;
import rectiflow.flows.schema.Schema;
import rectiflow.flows.train.DistributedOptimizerStep;
import rectiflow.flows.train.MemoryEstimator;
import rectiflow.flows.train.OptimizationConfig;
import rectiflow.flows.train.ScheduleType;
import rectiflow.flows.train.TrainingSpec;
import rectiflow.flows.train.TrainingStep;
import rectiflow.nn.model.Network;
import rectiflow.nn.optim.ExponentialMovingAverage;
import rectiflow.nn.optim.Schedule;
import rectiflow.nn.weights.Weights;

/**
 * A training in progress, for one thread. It prefetches batches on background threads. Closing it
 * ends those threads and frees the device's memory.
 */
public final class Trainer implements AutoCloseable {
  /** Enough examples to estimate batch norm's statistics. */
  private static final int CALIBRATION_EXAMPLE_COUNT = 1024;

  private static final String STEPS_KEY = "steps";
  private static final String SECONDS_KEY = "seconds";

  private final Network network;
  private final Formulation formulation;
  private final Schema schema;
  private final SamplingConfig sampling;
  private final OptimizationConfig optimization;
  private final int batchSize;
  private final Schedule schedule;
  private final Budget budget;
  private final double stepsPerEpoch;
  private final Backend backend;
  private final Session session;
  private final BatchLoader loader;
  private final TrainingStep step;
  private final Program program;
  private final @Nullable DistributedOptimizerStep distributedStep;
  private final List<Prefetcher> prefetchers;
  private final float[] scalar = new float[1];
  private final Runnable writeNextMicroBatch = this::writeNextMicroBatchIfReady;

  /** The index of the micro-batch that the program's inputs hold. */
  private long writtenIndex = -1;

  private long startNanos;
  private long stepCount;

  /** It keeps no reference to {@code spec}, whose initial weights can then be collected. */
  Trainer(TrainingSpec spec, Dataset data, Budget budget, Backend backend, Session session) {
    this.budget = budget;
    this.backend = backend;
    this.session = session;
    network = spec.network();
    formulation = spec.formulation();
    schema = spec.schema();
    sampling = spec.sampling();
    optimization = spec.optimization();
    batchSize = spec.batch().size();
    schedule =
        optimization.schedule() instanceof ScheduleType type
                && budget instanceof Budget.Limit limit
                && limit.unit() == Budget.Unit.EPOCHS
            ? type.fitToEpochs(limit.amount())
            : optimization.schedule();
    stepsPerEpoch = (double) data.size() / batchSize;
    step = new TrainingStep(spec, spec.batch().microBatchSize());
    MemoryEstimator.checkHeap(spec, step);
    program = session.compile(step.graph);
    distributedStep =
        step.optimizerGraph
            .map(graph -> new DistributedOptimizerStep(spec.communicator(), graph, session))
            .orElse(null);

    DoubleUnaryOperator timeWeight = spec.timeWeight().orElse(_ -> 1);
    List<BatchLoader> loaders =
        Stream.generate(() ->
                new BatchLoader(
                    network,
                    formulation,
                    data,
                    spec.batch(),
                    timeWeight,
                    step.batch,
                    spec.getShard()))
            .limit(spec.loaderThreadCount())
            .toList();
    loader = loaders.getFirst();
    prefetchers =
        IntStream.range(0, loaders.size())
            .mapToObj(i -> new Prefetcher(loaders.get(i), i, loaders.size()))
            .toList();

    Weights initialWeights =
        spec.initialWeights().orElseGet(() -> step.parameters.initialize(spec.batch().seed()));
    step.parameters.load(initialWeights, session);
    if (step.emaParameters.countTrainableValues() > 0) {
      step.emaParameters.load(initialWeights, session);
    }
    startNanos = System.nanoTime();
  }

  /**
   * Takes one step without allocating, and returns its loss.
   *
   * @throws ArithmeticException if the loss is not finite
   */
  public float step() {
    writeScalar(
        step.learningRate, optimization.learningRate() * schedule.factor(stepCount, getProgress()));
    double loss = 0;
    for (int i = 0; i < step.microBatchCount; i++) {
      boolean isLast = i == step.microBatchCount - 1;
      long index = stepCount * step.microBatchCount + i;
      if (writtenIndex != index) {
        writeMicroBatch(index);
      }
      writeScalar(step.isLastMicroBatch, isLast ? 1 : 0);
      writeScalar(
          step.emaUpdateWeight,
          isLast
              ? ExponentialMovingAverage.computeUpdateWeight(stepCount, optimization.emaDecay())
              : 0);
      program.run(writeNextMicroBatch);
      program.read(step.loss, scalar);
      loss += scalar[0];
    }
    if (distributedStep != null) {
      loss = distributedStep.applyGradients(program, loss, seconds());
    }
    stepCount++;
    if (!Float.isFinite((float) loss)) {
      throw createDivergenceError();
    }
    return (float) loss;
  }

  private void writeMicroBatch(long index) {
    getPrefetcher(index).write(index / prefetchers.size(), program);
    writtenIndex = index;
  }

  /** A micro-batch that is late, or that failed, is left to the step that needs it. */
  private void writeNextMicroBatchIfReady() {
    long next = writtenIndex + 1;
    if (getPrefetcher(next).isReady(next / prefetchers.size())) {
      writeMicroBatch(next);
    }
  }

  private Prefetcher getPrefetcher(long index) {
    return prefetchers.get((int) (index % prefetchers.size()));
  }

  private void writeScalar(Node input, double value) {
    scalar[0] = (float) value;
    program.write(input, scalar);
    if (distributedStep != null) {
      distributedStep.program.write(input, scalar);
    }
  }

  /**
   * A checkpoint: the weights, their EMA and the optimizer's state, by parameter name and in
   * PyTorch's layouts, with the steps and seconds as metadata. {@link
   * rectiflow.nn.weights.Safetensors} can store it.
   *
   * @throws ArithmeticException if a value is not finite
   */
  public Weights state() {
    return requireFinite(step.state.read(session))
        .withMetadata(
            Map.of(STEPS_KEY, Long.toString(stepCount), SECONDS_KEY, Double.toString(seconds())));
  }

  /**
   * Resumes from a {@link #state}. With the same settings, data and thread count, later steps are
   * bitwise identical to an uninterrupted training. The micro-batch size and the team may differ,
   * and so may the budget, which counts from the first step.
   */
  public void restore(Weights state) {
    long storedStepCount;
    double storedSeconds;
    try {
      storedStepCount = Long.parseUnsignedLong(state.metadata().getOrDefault(STEPS_KEY, ""));
      storedSeconds = Double.parseDouble(state.metadata().getOrDefault(SECONDS_KEY, ""));
    } catch (NumberFormatException _) {
      throw new InvalidInputException(
          "these weights are not a trainer's state: their metadata lacks 'steps' or 'seconds'");
    }
    step.state.write(state, session);
    stepCount = storedStepCount;
    startNanos = System.nanoTime() - (long) Math.ceil(storedSeconds * 1e9);
    if (distributedStep != null) {
      distributedStep.setSeconds(storedSeconds);
    }
  }

  /** The number of examples that are computed at once. */
  public int getMicroBatchSize() {
    return step.batch.size();
  }

  /** The number of steps taken. */
  public long steps() {
    return stepCount;
  }

  /** The number of examples trained on. */
  public long getExampleCount() {
    return stepCount * batchSize;
  }

  /** The number of passes over the data. */
  public double epochs() {
    return stepCount / stepsPerEpoch;
  }

  /** The time since training began. */
  public double seconds() {
    return (System.nanoTime() - startNanos) / 1e9;
  }

  /** The fraction of the budget that is used, from 0 to 1. */
  public double getProgress() {
    double seconds = distributedStep == null ? seconds() : distributedStep.getSeconds();
    return Math.min(1, budget.computeProgress(stepCount, stepsPerEpoch, seconds));
  }

  /** Whether the budget is used up. */
  public boolean isFinished() {
    return getProgress() >= 1;
  }

  /** The current model, with its EMA weights. Taking a snapshot does not affect the training. */
  public Flow snapshot() {
    Weights weights =
        stepCount == 0
            ? step.parameters.read(session::read)
            : calibrateBatchNorm(
                step.parameters.read(variable -> session.read(step.ema.getAverage(variable))));
    return new Flow(network, weights, formulation, schema, sampling, backend);
  }

  /** Statistics collected during training would belong to earlier weights, and not to their EMA. */
  private Weights calibrateBatchNorm(Weights weights) {
    requireFinite(weights);
    if (step.statistics.isEmpty()) {
      return weights;
    }
    try (Session scratch = backend.newSession()) {
      Program calibration = scratch.compile(new Graph(List.of(), step.statistics));
      step.parameters.load(weights, scratch);
      step.statistics.forEach(
          update -> scratch.write(update.variable(), Tensor.filled(update.variable().shape(), 0)));
      BatchLoader.MicroBatch buffer = loader.allocateMicroBatch();
      long count =
          Math.min(
              stepCount * step.microBatchCount,
              Math.ceilDiv(CALIBRATION_EXAMPLE_COUNT, step.batch.size()));
      for (int index = 0; index < count; index++) {
        loader.fill(index, buffer).writeTo(calibration);
        calibration.run();
      }
      return requireFinite(step.parameters.read(scratch::read));
    }
  }

  private Weights requireFinite(Weights weights) {
    if (!weights.tensors().values().stream().allMatch(Tensor::isFinite)) {
      throw createDivergenceError();
    }
    return weights;
  }

  private ArithmeticException createDivergenceError() {
    return new ArithmeticException(
        "training diverged by step "
            + stepCount
            + ": the loss or a weight is not finite; lower the learning rate");
  }

  @Override
  public void close() {
    prefetchers.forEach(Prefetcher::close);
    session.close();
  }
}

package rectiflow.flows;

import java.util.OptionalInt;
import java.util.stream.Stream;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.model.SamplingConfig;
import rectiflow.flows.objective.Loss;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.objective.TimeDistribution;
import rectiflow.flows.objective.Times;
import rectiflow.flows.solver.SolverType;
import rectiflow.flows.train.OptimizationConfig;
import rectiflow.flows.train.OptimizerConfig;
import rectiflow.flows.train.ScheduleType;
import rectiflow.nn.optim.Adam;

/**
 * The hyperparameters that {@code Training} and the commands use unless they are overridden.
 *
 * @param batchSize the examples in a step
 * @param times the distribution of training times
 * @param optimization the loss, optimizer, learning rate, clipping and EMA
 * @param sampling how the trained model is sampled, if it is a velocity field at all times
 */
public record Defaults(
    int batchSize, Times times, OptimizationConfig optimization, SamplingConfig sampling) {
  /** The probability of dropping an example's condition. */
  public static final double LABEL_DROPOUT = 0.1;

  /** The Euler steps that sample a reflowed model. */
  public static final int REFLOW_STEP_COUNT = 8;

  private static final double CLIP_NORM = 1;
  private static final double EMA_DECAY = 0.998;
  private static final int IMAGE_BATCH_SIZE = 32;
  private static final int VECTOR_BATCH_SIZE = 256;
  private static final int MAX_GPU_BATCH_SIZE = 128;
  private static final int GPU_BATCH_PIXEL_COUNT = MAX_GPU_BATCH_SIZE * 32 * 32;
  private static final int SMOOTH_IMAGE_STEP_COUNT = 16;

  /**
   * The values that gave the best samples for the training time; docs/results.md compares them.
   * Examples with three axes are images.
   */
  public static Defaults of(Shape example, Formulation formulation, boolean isOnGpu) {
    return example.rank() == 3
        ? createForImages(example, formulation, isOnGpu)
        : createForVectors(formulation);
  }

  private static Defaults createForImages(Shape image, Formulation formulation, boolean isOnGpu) {
    Objective objective = formulation.objective();
    boolean isStudent = objective.needsPairs();
    // A GPU takes larger batches of small images at almost no extra cost.
    int gpuBatchSize =
        Math.clamp(
            Integer.highestOneBit(GPU_BATCH_PIXEL_COUNT / (image.dim(1) * image.dim(2))),
            IMAGE_BATCH_SIZE,
            MAX_GPU_BATCH_SIZE);
    boolean isSmooth = formulation.hasSmoothVelocity();
    // Which times matter most is known only for flow matching from noise to images.
    boolean favorsEarlyTimes =
        isSmooth && objective.isFlowMatching() && formulation.source().isGaussian();
    return new Defaults(
        isOnGpu && !isStudent ? gpuBatchSize : IMAGE_BATCH_SIZE,
        favorsEarlyTimes ? Times.early() : getTimes(objective),
        createOptimization(
            objective,
            isStudent ? Loss.PSEUDO_HUBER : Loss.SQUARED,
            OptimizerConfig.Type.MUON,
            isStudent ? 2e-3 : 3e-3,
            0),
        isSmooth
            ? new SamplingConfig(SolverType.MIDPOINT, SMOOTH_IMAGE_STEP_COUNT, 1)
            : new SamplingConfig(SolverType.EULER, SamplingConfig.DEFAULT_STEP_COUNT, 1));
  }

  private static Defaults createForVectors(Formulation formulation) {
    Objective objective = formulation.objective();
    // Without weight decay, an MLP's velocity can point steeply outward just outside the training
    // data, where the ODE then diverges. But decay would blur a teacher's map, and dominate the
    // small gradients of consistency training.
    double weightDecay = objective.isFlowMatching() ? 0.05 : 0;
    return new Defaults(
        VECTOR_BATCH_SIZE,
        getTimes(objective),
        createOptimization(objective, Loss.SQUARED, OptimizerConfig.Type.ADAM, 4e-3, weightDecay),
        new SamplingConfig(SolverType.MIDPOINT, SamplingConfig.DEFAULT_STEP_COUNT, 1));
  }

  private static Times getTimes(Objective objective) {
    return objective.needsPairs() ? Times.uShaped() : Times.uniform();
  }

  private static OptimizationConfig createOptimization(
      Objective objective,
      Loss loss,
      OptimizerConfig.Type optimizer,
      double learningRate,
      double weightDecay) {
    return new OptimizationConfig(
        loss,
        new OptimizerConfig(optimizer, new Adam(0.9, 0.99, weightDecay)),
        learningRate,
        ScheduleType.TRAPEZOID,
        CLIP_NORM,
        objective.getDefaultEmaDecay().orElse(EMA_DECAY));
  }

  /** The sampling defaults of a model that was trained with this objective, at these times. */
  SamplingConfig getSampling(Objective objective, Times trainingTimes) {
    // Only Euler's method stays on a grid of discrete times.
    return Stream.of(
            objective.getFixedStepCount(),
            TimeDistribution.findGridSize(trainingTimes),
            objective.needsPairs() ? OptionalInt.of(REFLOW_STEP_COUNT) : OptionalInt.empty())
        .flatMapToInt(OptionalInt::stream)
        .mapToObj(stepCount -> new SamplingConfig(SolverType.EULER, stepCount, sampling.guidance()))
        .findFirst()
        .orElse(sampling);
  }
}

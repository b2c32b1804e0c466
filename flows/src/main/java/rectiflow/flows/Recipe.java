package rectiflow.flows;

import rectiflow.core.tensor.Shape;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.model.NetworkConfig;
import rectiflow.flows.model.SamplingConfig;
import rectiflow.flows.objective.Loss;
import rectiflow.flows.objective.Times;
import rectiflow.flows.solver.SolverType;
import rectiflow.flows.train.OptimizationConfig;
import rectiflow.flows.train.OptimizerConfig;
import rectiflow.flows.train.ScheduleType;
import rectiflow.nn.model.UNet;
import rectiflow.nn.optim.Adam;

/** A set of defaults: the network, the budget and the hyperparameters. */
public enum Recipe {
  /** {@link Defaults#of}, with a small UNet for images. */
  STANDARD(32),
  /** The classic MNIST recipe: a UNet with batch norm, trained by Adam for 20 epochs. */
  CLASSIC(64);

  private static final int MLP_WIDTH = 128;
  private static final int MLP_DEPTH = 3;
  private static final int CLASSIC_STEP_COUNT = 300;

  private final int unetWidth;

  Recipe(int unetWidth) {
    this.unetWidth = unetWidth;
  }

  /** The network for examples of a shape. */
  public NetworkConfig getNetwork(Shape example, boolean isOnGpu) {
    if (example.rank() != 3) {
      return getMlp();
    }
    return this == CLASSIC
        ? getClassicUNet()
        : NetworkConfig.describe(isOnGpu ? UNet.createForGpu(example, 0) : UNet.of(example, 0));
  }

  /** The MLP that other sizes are derived from. */
  public NetworkConfig getMlp() {
    return new NetworkConfig.MlpConfig(MLP_WIDTH, MLP_DEPTH);
  }

  /** The classic UNet that other sizes are derived from. */
  public NetworkConfig getClassicUNet() {
    return new NetworkConfig.ClassicConfig(unetWidth);
  }

  /** The UNet that other sizes are derived from. */
  public NetworkConfig getUNet() {
    return new NetworkConfig.UNetConfig(unetWidth, UNet.Config.DEFAULT);
  }

  /** The training budget. */
  public Budget.Limit getBudget() {
    return this == CLASSIC ? Budget.epochs(20) : Budget.steps(10_000);
  }

  /** The number of Euler steps, which is also the default number of discrete training times. */
  public int getEulerStepCount() {
    return this == CLASSIC ? CLASSIC_STEP_COUNT : SamplingConfig.DEFAULT_STEP_COUNT;
  }

  Normalizer getPixelNormalizer() {
    return this == CLASSIC ? Normalizer.IDENTITY : Normalizer.CENTERED_PIXELS;
  }

  /** The hyperparameters for examples of a shape. */
  public Defaults getDefaults(Shape example, Formulation formulation, boolean isOnGpu) {
    if (this == STANDARD) {
      return Defaults.of(example, formulation, isOnGpu);
    }
    return new Defaults(
        128,
        Times.uniform(),
        new OptimizationConfig(
            Loss.SQUARED,
            new OptimizerConfig(OptimizerConfig.Type.ADAM, new Adam(0.9, 0.999, 0)),
            1e-3,
            ScheduleType.STAIRCASE,
            0,
            formulation.objective().getDefaultEmaDecay().orElse(0)),
        new SamplingConfig(SolverType.EULER, CLASSIC_STEP_COUNT, 5));
  }
}

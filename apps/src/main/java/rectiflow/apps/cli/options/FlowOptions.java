package rectiflow.apps.cli.options;

import static java.util.Objects.requireNonNullElse;

import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Training;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.coupling.CouplingType;
import rectiflow.flows.model.PathConfig;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.objective.ObjectiveType;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.PathType;
import rectiflow.flows.path.Prediction;

/** The options that choose a flow's formulation. */
public final class FlowOptions {
  private static final double DEFAULT_SIGMA = 0.5;
  private static final int DEFAULT_CONSISTENCY_STEP_COUNT = 2;

  @Option(
      names = "--path",
      paramLabel = "NAME",
      description = "The probability path: linear (default), cosine, vp, ve or bridge.")
  private @Nullable PathType pathType;

  @Option(
      names = "--sigma-min",
      paramLabel = "X",
      description = "The source's coefficient at the end of the linear path. Default: 0.")
  private @Nullable Double sigmaMin;

  @Option(
      names = "--sigma",
      paramLabel = "X",
      description =
          "The bridge's noise scale; Sinkhorn's regularization is 2 X^2. Default: "
              + DEFAULT_SIGMA
              + ".")
  private @Nullable Double sigma;

  @Option(
      names = "--predict",
      paramLabel = "NAME",
      description = "What the network outputs: velocity (default), noise or data.")
  private @Nullable Prediction prediction;

  @Option(
      names = "--coupling",
      paramLabel = "NAME",
      description =
          "How source points are paired with examples: independent (default), ot (minibatch optimal transport), sinkhorn or paired.")
  private @Nullable CouplingType couplingType;

  @Option(
      names = "--coupling-batch",
      paramLabel = "N",
      description =
          "The size of each transport problem of ot and sinkhorn. Default: the batch size.")
  private @Nullable Integer couplingSize;

  @Option(
      names = "--objective",
      paramLabel = "NAME",
      description = "flow (default) for flow matching, or consistency for a few-step model.")
  private @Nullable ObjectiveType objectiveType;

  @Option(
      names = "--sample-steps",
      paramLabel = "K",
      description =
          "The steps of a consistency model. Default: " + DEFAULT_CONSISTENCY_STEP_COUNT + ".")
  private @Nullable Integer sampleStepCount;

  /** The value of {@code --sigma} that gives a path and a coupling. */
  public static double getSigma(FlowPath path, Coupling coupling) {
    if (path.type() == PathType.BRIDGE) {
      return path.sigma();
    }
    return coupling.type() == CouplingType.SINKHORN
        ? Math.sqrt(coupling.regularization() / 2)
        : DEFAULT_SIGMA;
  }

  /** Overrides a training's formulation, which may be that of its initial weights. */
  public void applyTo(Training training) {
    FlowPath path = training.getPath();
    PathType type = requireNonNullElse(pathType, path.type());
    double noiseScale = requireNonNullElse(sigma, getSigma(path, training.getCoupling()));
    if (sigmaMin != null && type != PathType.LINEAR) {
      throw new InvalidInputException("--sigma-min applies only to --path linear");
    }
    if (sigma != null && type != PathType.BRIDGE && couplingType != CouplingType.SINKHORN) {
      throw new InvalidInputException(
          "--sigma applies only to --path bridge and --coupling sinkhorn");
    }
    double pathSigma =
        type == PathType.BRIDGE
            ? noiseScale
            : requireNonNullElse(sigmaMin, type == path.type() ? path.sigma() : 0);
    training.path(new PathConfig(type, pathSigma).create());
    Optional.ofNullable(prediction).ifPresent(training::predict);
    applyCoupling(training, noiseScale);
    applyObjective(training);
  }

  private void applyCoupling(Training training, double noiseScale) {
    if (couplingType != null) {
      // The sign is kept, so that a negative sigma is rejected.
      training.coupling(
          new Coupling(
              couplingType,
              couplingType == CouplingType.SINKHORN ? 2 * noiseScale * Math.abs(noiseScale) : 0));
    }
    if (couplingSize != null && !training.getCoupling().solvesTransport()) {
      throw new InvalidInputException(
          "--coupling-batch applies only to --coupling ot and sinkhorn");
    }
    Optional.ofNullable(couplingSize).ifPresent(training::couplingBatch);
  }

  private void applyObjective(Training training) {
    if (sampleStepCount != null && objectiveType != ObjectiveType.CONSISTENCY) {
      throw new InvalidInputException("--sample-steps applies only to --objective consistency");
    }
    if (objectiveType != null) {
      Objective objective =
          objectiveType.create(requireNonNullElse(sampleStepCount, DEFAULT_CONSISTENCY_STEP_COUNT));
      if (objective.needsPairs()) {
        throw new InvalidInputException(
            "--objective is flow or consistency; '%s' is a command of its own",
            objective.getName());
      }
      training.objective(objective);
    }
  }
}

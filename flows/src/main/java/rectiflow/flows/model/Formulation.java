package rectiflow.flows.model;

import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.coupling.CouplingType;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.data.Source;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.path.AffinePath;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.Prediction;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.Network;

/**
 * What a network's output means: everything about a flow, except its weights, that sampling needs.
 *
 * @param path how examples move from the source to the data
 * @param prediction what the network outputs
 * @param coupling how source points were paired with examples
 * @param source what samples start from
 * @param normalizer maps examples to the model's units
 * @param conditionNormalizers the same for each of the network's vector or image conditions
 * @param supportsUnconditional whether it was trained with label dropout, which guidance needs
 * @param objective what it was trained to output
 */
public record Formulation(
    FlowPath path,
    Prediction prediction,
    Coupling coupling,
    Source source,
    Normalizer normalizer,
    List<Normalizer> conditionNormalizers,
    boolean supportsUnconditional,
    Objective objective) {
  /** Rejects the combinations that would give wrong results. */
  public Formulation {
    conditionNormalizers = List.copyOf(conditionNormalizers);
    if (prediction != Prediction.VELOCITY && !(path instanceof AffinePath)) {
      throw new InvalidInputException(
          "on a bridge or a custom path, only the velocity can be predicted");
    }
    if (prediction == Prediction.NOISE
        && !(source.isGaussian() && coupling.type() == CouplingType.INDEPENDENT)) {
      throw new InvalidInputException(
          "predicting noise needs a Gaussian source and independent pairs; predict the velocity or the data");
    }
    if (!source.isGaussian() && path.sourceScale() > 1) {
      throw new InvalidInputException(
          "the ve path starts from wide noise, so it cannot start from a source dataset");
    }
    if (coupling.type() == CouplingType.PAIRED && source.isGaussian()) {
      throw new InvalidInputException("paired examples need a source dataset of the same size");
    }
    // The source distribution would then depend on the condition, while sampling assumes it does
    // not.
    if (coupling.solvesTransport() && !conditionNormalizers.isEmpty()) {
      throw new InvalidInputException(
          "minibatch optimal transport biases a model with vector or image conditions; use independent coupling");
    }
    if (!objective.isFlowMatching() && !predictsUnscaledVelocity(path, prediction)) {
      throw new InvalidInputException(
          "the objective '%s' needs a predicted velocity on a linear or cosine path",
          objective.getName());
    }
  }

  /** A formulation for flow matching, with no condition but the class. */
  public Formulation(
      FlowPath path,
      Prediction prediction,
      Coupling coupling,
      Source source,
      Normalizer normalizer,
      boolean supportsUnconditional) {
    this(
        path,
        prediction,
        coupling,
        source,
        normalizer,
        List.of(),
        supportsUnconditional,
        Objective.flow());
  }

  /** Rectified flow from Gaussian noise. */
  public static Formulation createRectified(Normalizer normalizer) {
    return new Formulation(
        FlowPath.linear(),
        Prediction.VELOCITY,
        Coupling.independent(),
        Source.gaussian(),
        normalizer,
        true);
  }

  private static boolean predictsUnscaledVelocity(FlowPath path, Prediction prediction) {
    return prediction == Prediction.VELOCITY
        && path instanceof AffinePath affine
        && !affine.rescaled();
  }

  /**
   * Whether a few second-order steps integrate it well, provided that it was trained at all times.
   */
  public boolean hasSmoothVelocity() {
    return predictsUnscaledVelocity(path, prediction) && objective.getFixedStepCount().isEmpty();
  }

  /** Whether the velocity determines the score. */
  public boolean hasScore() {
    return path instanceof AffinePath
        && source.isGaussian()
        && coupling.type() == CouplingType.INDEPENDENT
        && objective.isFlowMatching();
  }

  /** Throws if the network is a few-step model, since {@code operation} needs an ODE's velocity. */
  public void requireVelocity(String operation) {
    if (objective.getFixedStepCount().isPresent()) {
      throw new InvalidInputException(
          "%s needs a velocity field, and this is a few-step model; use one that was trained by flow matching or reflow",
          operation);
    }
  }

  /** Throws unless a solver gives what the network was trained for. */
  public void checkSolver(Solver solver) {
    findSolverConflict(solver)
        .ifPresent(reason -> {
          throw new InvalidInputException("%s", reason);
        });
  }

  /** Throws unless a network with this formulation supports a classifier-free guidance scale. */
  public void checkGuidance(double scale, Network network) {
    if (!Double.isFinite(scale)) {
      throw new InvalidInputException("guidance must be a finite number, but got %s", scale);
    }
    if (scale != 1 && network.classes() == 0 && network.conditionShapes().isEmpty()) {
      throw new InvalidInputException(
          "guidance needs a conditional model, and this one has no classes");
    }
    if (scale != 1 && !supportsUnconditional) {
      throw new InvalidInputException(
          objective.needsPairs()
              ? "a reflowed or distilled model has the guidance of its pairs built in, and supports no more; set it when the teacher generates the pairs"
              : "guidance needs a model that was trained with label dropout, and this one was not");
    }
  }

  /** Throws unless the normalizers match a network's examples and conditions. */
  public void checkNormalizers(Network network) {
    List<Shape> shapes = network.conditionShapes();
    if (!normalizer.supportsSize(network.shape().size())
        || shapes.size() != conditionNormalizers.size()
        || IntStream.range(0, shapes.size())
            .anyMatch(i -> !conditionNormalizers.get(i).supportsSize(shapes.get(i).size()))) {
      throw new InvalidInputException(
          "the normalization does not match examples of %s with conditions of %s",
          network.shape(), shapes);
    }
  }

  /** Why a solver would give wrong samples; empty if it is supported. */
  public Optional<String> findSolverConflict(Solver solver) {
    return objective
        .findSolverConflict(solver)
        .or(() ->
            Optional.of(
                    "the SDE solver needs the score, which only flow matching gives, with a Gaussian source, independent pairs, and a linear, cosine, vp or ve path")
                .filter(_ -> solver.isStochastic() && !hasScore()));
  }
}

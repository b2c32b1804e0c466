package rectiflow.flows.objective;

import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.Node;
import rectiflow.flows.solver.Solver;

/**
 * What a network is trained to output. An implementation builds its loss, and states how the result
 * may be sampled. The defaults describe a velocity field that any ODE solver can integrate, trained
 * on a linear or cosine path.
 */
public interface Objective {
  /** The largest step count of a few-step model. */
  int MAX_STEP_COUNT = 32;

  /** Flow matching: regression on the path's velocity. */
  static Objective flow() {
    return new FlowMatching();
  }

  /** Consistency training, for a model that takes one Euler step in each of some equal segments. */
  static Objective consistency(int segmentCount) {
    return new Consistency(segmentCount);
  }

  /** The name under which model files store it. */
  String getName();

  /** Builds each example's loss, as batch x 1. */
  Node computeLosses(LossContext context);

  /** The time at which an example is put on its path, given one sampled from {@link Times}. */
  default double chooseTime(double sampledTime) {
    return sampledTime;
  }

  /** Throws if it cannot be trained at these times. */
  default void checkTimes(Times times) {}

  /** The network's time input at a time on the path, in training and in sampling. */
  default double toNetworkTime(double time) {
    return time;
  }

  /**
   * An example's value of {@link Batch#auxiliary}, such as a second time.
   *
   * @param uniform a random number in [0, 1) that depends only on the seed and the example
   */
  default double computeAuxiliaryInput(double time, double uniform) {
    return 0;
  }

  /** The Euler steps that it trains for; empty if the output is a velocity for any solver. */
  default OptionalInt getFixedStepCount() {
    return OptionalInt.empty();
  }

  /** Why a solver would give wrong samples; empty if it is supported. */
  default Optional<String> findSolverConflict(Solver solver) {
    return getFixedStepCount().stream()
        .filter(stepCount -> !solver.equals(Solver.euler(stepCount)))
        .mapToObj(stepCount ->
            "this model was trained for "
                + stepCount
                + "-step euler, and supports no other solver or step count")
        .findAny();
  }

  /**
   * Whether its minimizer is the conditional expectation of {@link Batch#target}. Then it supports
   * every path and prediction type, and the score that the SDE and inpainting need.
   */
  default boolean isFlowMatching() {
    return false;
  }

  /** Whether it trains on a teacher's {@code Pairs}, and not on a dataset. */
  default boolean needsPairs() {
    return false;
  }

  /** Whether training applies dropout, and normalizes by batch statistics. */
  default boolean usesTrainingMode() {
    return true;
  }

  /** The default decay of the weights' exponential moving average, if it needs a specific one. */
  default OptionalDouble getDefaultEmaDecay() {
    return OptionalDouble.empty();
  }

  /** Throws unless a few-step model's step count is from 1 to {@link #MAX_STEP_COUNT}. */
  static void checkStepCount(int stepCount) {
    if (stepCount < 1 || stepCount > MAX_STEP_COUNT) {
      throw new InvalidInputException(
          "a few-step model takes from 1 to %d steps, but got %d", MAX_STEP_COUNT, stepCount);
    }
  }
}

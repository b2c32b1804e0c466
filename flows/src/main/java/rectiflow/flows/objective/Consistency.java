package rectiflow.flows.objective;

import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.Node;
import rectiflow.flows.solver.Solver;

/**
 * Consistency flow matching: in each of {@code segmentCount} equal segments, the output is the
 * velocity that reaches the segment's end in one Euler step.
 */
public record Consistency(int segmentCount) implements Objective {
  /** The time between the two compared points. Less is more accurate, and converges more slowly. */
  static final double TIME_GAP = 0.02;

  /** The rate of the network's time input within a segment. */
  private static final double TIME_SCALE = 0.7;

  private static final double VELOCITY_LOSS_WEIGHT = 0.001;

  /** Checks the range. */
  public Consistency {
    Objective.checkStepCount(segmentCount);
  }

  @Override
  public String getName() {
    return "consistency";
  }

  /**
   * With r the remaining interval and f = x + r v, the difference in f is divided by r. Otherwise
   * the times just before a segment's end, the only ones that see the data, would have no weight.
   */
  @Override
  public Node computeLosses(LossContext context) {
    Batch batch = context.batch();
    Node remaining = batch.auxiliary();
    Node gap = remaining.times(-1).apply(ElementwiseOp.MAXIMUM, Node.constant(-TIME_GAP)).times(-1);
    Node nextPosition = batch.position().plus(batch.target().times(batch.reshapePerExample(gap)));
    Node nextVelocity =
        context.predictWithEma(nextPosition, batch.time().plus(gap.times(TIME_SCALE)));
    Node velocity = context.predict(batch.position(), batch.time());
    Node target = nextVelocity.lerp(batch.target(), batch.reshapePerExample(gap.over(remaining)));
    return context
        .loss()
        .compute(velocity, target)
        .plus(context.loss().compute(velocity, nextVelocity).times(VELOCITY_LOSS_WEIGHT));
  }

  /**
   * The target is discontinuous at segment boundaries, where sampling evaluates it. Compressing
   * each segment's times leaves an unused interval for that discontinuity.
   */
  @Override
  public double toNetworkTime(double time) {
    return getSegmentStart(time) + TIME_SCALE * (time - getSegmentStart(time));
  }

  @Override
  public void checkTimes(Times times) {
    if (TimeDistribution.findGridSize(times).isPresent()) {
      throw new InvalidInputException(
          "consistency training compares nearby times, so it does not support discrete times");
    }
  }

  /** The remaining interval of the time's segment; never 0. */
  @Override
  public double computeAuxiliaryInput(double time, double uniform) {
    return getSegmentStart(time) + 1.0 / segmentCount - time;
  }

  /** The epsilon keeps a rounding error from putting a solver's step into the previous segment. */
  private double getSegmentStart(double time) {
    return Math.floor(time * segmentCount + 1e-9) / segmentCount;
  }

  @Override
  public OptionalInt getFixedStepCount() {
    return OptionalInt.of(segmentCount);
  }

  /** A step across a segment boundary would overshoot the point that it aims at. */
  @Override
  public Optional<String> findSolverConflict(Solver solver) {
    return solver.equals(Solver.euler(solver.steps())) && solver.steps() % segmentCount == 0
        ? Optional.empty()
        : Optional.of(
            "this consistency model was trained for "
                + segmentCount
                + "-step euler, and supports only that solver with a multiple of those steps");
  }

  /** Training converges only as fast as the target network moves. */
  @Override
  public OptionalDouble getDefaultEmaDecay() {
    return OptionalDouble.of(0.9);
  }
}

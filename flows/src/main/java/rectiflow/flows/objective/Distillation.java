package rectiflow.flows.objective;

import java.util.OptionalInt;
import rectiflow.core.graph.Node;

/** Fits the result of {@code stepCount} Euler steps to the end points of a teacher's pairs. */
public record Distillation(int stepCount) implements Objective {
  /** Checks the range. */
  public Distillation {
    Objective.checkStepCount(stepCount);
  }

  @Override
  public String getName() {
    return "distill";
  }

  @Override
  public Node computeLosses(LossContext context) {
    Batch batch = context.batch();
    Node x = batch.position();
    for (int step = 0; step < stepCount; step++) {
      Node time = batch.time().plus((double) step / stepCount);
      x = x.plus(context.predict(x, time).times(1.0 / stepCount));
    }
    return context.loss().compute(x.minus(batch.position()), batch.target());
  }

  /** At time 0, the position is the pair's start and the target its whole displacement. */
  @Override
  public double chooseTime(double sampledTime) {
    return 0;
  }

  @Override
  public OptionalInt getFixedStepCount() {
    return OptionalInt.of(stepCount);
  }

  @Override
  public boolean needsPairs() {
    return true;
  }

  /** It fits exactly the steps that sampling takes. */
  @Override
  public boolean usesTrainingMode() {
    return false;
  }
}

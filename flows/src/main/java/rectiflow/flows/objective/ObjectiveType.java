package rectiflow.flows.objective;

import java.util.Arrays;
import java.util.Optional;

/** The built-in objectives, which model files and options name. */
public enum ObjectiveType {
  FLOW,
  CONSISTENCY,
  REFLOW,
  DISTILL;

  /** Creates the objective. Only a few-step objective uses {@code stepCount}. */
  public Objective create(int stepCount) {
    return switch (this) {
      case FLOW -> new FlowMatching();
      case CONSISTENCY -> new Consistency(stepCount);
      case REFLOW -> new Reflow();
      case DISTILL -> new Distillation(stepCount);
    };
  }

  /** The type whose objectives have this {@link Objective#getName name}. */
  public static Optional<ObjectiveType> find(String name) {
    return Arrays.stream(values()).filter(type -> type.create(1).getName().equals(name)).findAny();
  }
}

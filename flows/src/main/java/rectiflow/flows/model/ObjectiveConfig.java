package rectiflow.flows.model;

import rectiflow.core.InvalidInputException;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.objective.ObjectiveType;

/**
 * An objective, as a model file stores it.
 *
 * @param name its {@link Objective#getName name}
 * @param stepCount the Euler steps of a few-step model; 0 for a velocity field
 */
public record ObjectiveConfig(String name, int stepCount) {
  /** Describes an objective. */
  public static ObjectiveConfig describe(Objective objective) {
    ObjectiveConfig config =
        new ObjectiveConfig(objective.getName(), objective.getFixedStepCount().orElse(0));
    if (ObjectiveType.find(config.name).isPresent() && !config.create().equals(objective)) {
      throw new InvalidInputException(
          "the custom objective %s has the name '%s', which is reserved for a built-in one",
          objective.getClass().getName(), config.name);
    }
    return config;
  }

  /** Creates a built-in objective. */
  public Objective create() {
    return ObjectiveType.find(name)
        .orElseThrow(() ->
            new InvalidInputException(
                "the model was trained with the custom objective '%s', so only a program can load it, by passing that objective to FlowFile.read",
                name))
        .create(stepCount);
  }
}

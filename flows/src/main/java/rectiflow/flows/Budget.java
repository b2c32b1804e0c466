package rectiflow.flows;

import rectiflow.core.InvalidInputException;
import rectiflow.flows.model.EnumNames;

/** How long to train. The learning-rate schedule stretches to fit. */
@FunctionalInterface
public interface Budget {
  /**
   * The fraction of the budget that is used. Training ends when it reaches 1.
   *
   * @param stepCount the steps taken
   * @param stepsPerEpoch the dataset's size over the batch size
   * @param seconds the time since training began
   */
  double computeProgress(long stepCount, double stepsPerEpoch, double seconds);

  /** A number of steps. With 0, the flow keeps its initial weights. */
  static Limit steps(long count) {
    return new Limit((double) count, Unit.STEPS);
  }

  /** A number of passes over the data, rounded up to a whole step. */
  static Limit epochs(double count) {
    return new Limit(count, Unit.EPOCHS);
  }

  /** Wall-clock time. Unlike the others, this budget is not deterministic. */
  static Limit minutes(double count) {
    return new Limit(count, Unit.MINUTES);
  }

  /** What a {@link Limit} counts. */
  enum Unit {
    STEPS,
    EPOCHS,
    MINUTES
  }

  /** A built-in budget. */
  record Limit(double amount, Unit unit) implements Budget {
    /** Checks the range. */
    public Limit {
      if (unit == Unit.STEPS && !(amount >= 0)) {
        throw new InvalidInputException(
            "the number of steps must be 0 or more, but got %.0f", amount);
      }
      if (unit != Unit.STEPS && !(amount > 0 && Double.isFinite(amount))) {
        throw new InvalidInputException(
            "the number of %s must be above 0, but got %s", EnumNames.format(unit), amount);
      }
    }

    @Override
    public double computeProgress(long stepCount, double stepsPerEpoch, double seconds) {
      return switch (unit) {
        case STEPS -> stepCount >= amount ? 1 : stepCount / amount;
        // The epsilon keeps a rounding error from adding a step.
        case EPOCHS -> stepCount / Math.ceil(amount * stepsPerEpoch * (1 - 1e-12));
        case MINUTES -> seconds / (60 * amount);
      };
    }
  }
}

package rectiflow.flows.objective;

import java.util.OptionalInt;
import rectiflow.core.InvalidInputException;
import rectiflow.core.random.RandomStream;

/**
 * One of the built-in {@link Times}.
 *
 * @param type the distribution
 * @param stepCount the number of discrete times; 0 for the other types
 */
public record TimeDistribution(Type type, int stepCount) implements Times {
  /** The distributions, which {@link Times} describes. */
  public enum Type {
    UNIFORM,
    EARLY,
    DISCRETE,
    LOGIT_NORMAL,
    U_SHAPED
  }

  /** Checks the step count, and clears it where it does not apply. */
  public TimeDistribution {
    if (type != Type.DISCRETE) {
      stepCount = 0;
    } else if (stepCount < 1) {
      throw new InvalidInputException("discrete times need at least 1 step, but got %d", stepCount);
    }
  }

  /** The number of Euler steps on whose grid some times lie; empty unless they are discrete. */
  public static OptionalInt findGridSize(Times times) {
    return times instanceof TimeDistribution(Type type, int stepCount) && type == Type.DISCRETE
        ? OptionalInt.of(stepCount)
        : OptionalInt.empty();
  }

  @Override
  public float sample(RandomStream random, long position) {
    return (float)
        switch (type) {
          case UNIFORM -> random.uniform(position);
          case DISCRETE -> Math.floor((double) random.uniform(position) * stepCount) / stepCount;
          case LOGIT_NORMAL -> 1 / (1 + Math.exp(-random.normal(position)));
          case U_SHAPED -> {
            double sinh = (2 * random.uniform(position) - 1) * Math.sinh(2);
            yield 0.5 + Math.log(sinh + Math.sqrt(sinh * sinh + 1)) / 4;
          }
          case EARLY -> {
            double uniform = random.uniform(2 * position);
            yield uniform < 0.1
                ? uniform / 0.1
                : 1 / (1 + Math.exp(0.7 - random.normal(2 * position + 1)));
          }
        };
  }
}

package rectiflow.flows.objective;

import rectiflow.core.random.RandomStream;

/** The distribution of the times at which a model is trained. */
@FunctionalInterface
public interface Times {
  /** Samples the time for one position of a random stream. */
  float sample(RandomStream random, long position);

  /** Uniform on [0, 1). */
  static Times uniform() {
    return new TimeDistribution(TimeDistribution.Type.UNIFORM, 0);
  }

  /**
   * Uniform on the times at which Euler's method with {@code stepCount} steps evaluates a model.
   */
  static Times discrete(int stepCount) {
    return new TimeDistribution(TimeDistribution.Type.DISCRETE, stepCount);
  }

  /** A density proportional to cosh(4 (t - 1/2)), which favors both ends. */
  static Times uShaped() {
    return new TimeDistribution(TimeDistribution.Type.U_SHAPED, 0);
  }

  /** The sigmoid of a standard normal, which favors the middle. */
  static Times logitNormal() {
    return new TimeDistribution(TimeDistribution.Type.LOGIT_NORMAL, 0);
  }

  /**
   * A logit-normal with a mean of -0.7, around the time 1/3 at which an image's content is
   * determined. A tenth of the times are uniform, so that the ends are trained too.
   */
  static Times early() {
    return new TimeDistribution(TimeDistribution.Type.EARLY, 0);
  }
}

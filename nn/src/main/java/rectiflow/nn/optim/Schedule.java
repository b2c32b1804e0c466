package rectiflow.nn.optim;

/** A learning-rate schedule. */
@FunctionalInterface
public interface Schedule {
  /**
   * The multiplier of the learning rate.
   *
   * @param step the number of steps before this one
   * @param progress the fraction of the budget that they used, in [0, 1)
   */
  double factor(long step, double progress);

  /** A constant learning rate. */
  static Schedule constant() {
    return (_, _) -> 1;
  }

  /**
   * Warmup-stable-decay: linear warmup over the first 100 steps, or the first tenth of a shorter
   * run, and linear decay to 0 over the second half.
   */
  static Schedule trapezoid() {
    return (step, progress) ->
        Math.min(Math.min(1, Math.max((step + 1) / 100.0, 10 * progress)), 2 * (1 - progress));
  }

  /**
   * Step decay by a constant ratio after each of {@code stageCount} equal stages, reaching {@code
   * finalFactor} after the last.
   */
  static Schedule staircase(int stageCount, double finalFactor) {
    return (_, progress) -> Math.pow(finalFactor, Math.floor(stageCount * progress) / stageCount);
  }
}

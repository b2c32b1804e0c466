package rectiflow.core.backend.host;

/** The compiled steps of a plan. */
@FunctionalInterface
public interface Executable {
  /**
   * Runs the steps.
   *
   * @param weightsChanged whether a convolution's operand may have been written from outside the
   *     plan since its last run, which invalidates packed copies
   */
  void run(boolean weightsChanged);
}

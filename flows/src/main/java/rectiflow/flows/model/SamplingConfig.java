package rectiflow.flows.model;

import rectiflow.flows.solver.Solver;
import rectiflow.flows.solver.SolverType;

/**
 * How a model is sampled by default.
 *
 * @param solver the solver
 * @param steps its step count, unless it is adaptive
 * @param guidance the classifier-free guidance scale
 */
public record SamplingConfig(SolverType solver, int steps, double guidance) {
  /** The step count that suffices for any velocity field, even with a first-order solver. */
  public static final int DEFAULT_STEP_COUNT = 50;

  /** Creates the solver. */
  public Solver createSolver() {
    return solver.create(steps);
  }

  /** The default step count of any solver. That of midpoint may be too low at first order. */
  public int getStepCount(SolverType type) {
    boolean losesOrder =
        solver == SolverType.MIDPOINT && (type == SolverType.EULER || type == SolverType.SDE);
    return losesOrder ? Math.max(steps, DEFAULT_STEP_COUNT) : steps;
  }

  /** A copy with another guidance scale. */
  public SamplingConfig withGuidance(double scale) {
    return new SamplingConfig(solver, steps, scale);
  }
}

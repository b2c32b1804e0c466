package rectiflow.flows.eval;

import rectiflow.flows.solver.Solver;
import rectiflow.flows.solver.SolverType;

/** A solver with its type, which names it in results. */
public record SolverSpec(SolverType type, Solver solver) {
  /** A built-in solver with this step count. */
  public static SolverSpec of(SolverType type, int stepCount) {
    return new SolverSpec(type, type.create(stepCount));
  }
}

package rectiflow.flows.solver;

/** The built-in solvers. */
public enum SolverType {
  EULER,
  MIDPOINT,
  HEUN,
  RK4,
  RK45,
  SDE;

  /** Creates the solver. {@link #RK45} is adaptive, and ignores {@code stepCount}. */
  public Solver create(int stepCount) {
    return switch (this) {
      case EULER -> Solver.euler(stepCount);
      case MIDPOINT -> Solver.midpoint(stepCount);
      case HEUN -> Solver.heun(stepCount);
      case RK4 -> Solver.rk4(stepCount);
      case RK45 -> Solver.rk45();
      case SDE -> Solver.sde(stepCount);
    };
  }
}

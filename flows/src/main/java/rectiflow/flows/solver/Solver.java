package rectiflow.flows.solver;

import java.util.function.Consumer;
import java.util.function.DoubleConsumer;
import rectiflow.core.backend.Session;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** A numerical method that integrates a flow over t in [0, 1]. */
public interface Solver {
  /** Order 1, with 1 evaluation in each step: at its start. */
  static Solver euler(int steps) {
    return new ExplicitRungeKuttaSolver(ButcherTableau.EULER, steps, 0);
  }

  /** Order 2, with 2 evaluations in each step. */
  static Solver midpoint(int steps) {
    return new ExplicitRungeKuttaSolver(ButcherTableau.MIDPOINT, steps, 0);
  }

  /** Order 2, with an evaluation at each end of a step. */
  static Solver heun(int steps) {
    return new ExplicitRungeKuttaSolver(ButcherTableau.HEUN, steps, 0);
  }

  /** Order 4, with 4 evaluations in each step. */
  static Solver rk4(int steps) {
    return new ExplicitRungeKuttaSolver(ButcherTableau.RK4, steps, 0);
  }

  /** Dormand and Prince's method, which adapts its step size per batch at a tolerance of 1e-4. */
  static Solver rk45() {
    return rk45(1e-4);
  }

  /** As {@link #rk45()}, with this absolute and relative error allowed in a step. */
  static Solver rk45(double tolerance) {
    return new DormandPrinceSolver(tolerance);
  }

  /** Euler-Maruyama on an SDE that has the flow's marginals. Its last step adds no noise. */
  static Solver sde(int steps) {
    return new ExplicitRungeKuttaSolver(ButcherTableau.EULER, steps, 1);
  }

  /** The number of equal steps, or for an adaptive method a nominal equivalent. */
  int steps();

  /** Whether it adds noise, and so needs the score and cannot be run backwards. */
  boolean isStochastic();

  /** Whether it controls its step size, which needs derivatives in full precision. */
  default boolean isAdaptive() {
    return false;
  }

  /** Compiles the method for states of one shape, going from time 0 to 1 or back. */
  Integrator prepare(Dynamics dynamics, Shape shape, boolean backwards, Session session);

  /** A compiled solver. */
  interface Integrator {
    /**
     * Integrates over the interval, and returns the number of function evaluations (NFE).
     *
     * @param outputCount the number of evenly spaced states to report, of which the last is the end
     * @param progress receives the completed fraction of the interval
     */
    int run(Tensor start, int outputCount, Consumer<Tensor> states, DoubleConsumer progress);
  }
}

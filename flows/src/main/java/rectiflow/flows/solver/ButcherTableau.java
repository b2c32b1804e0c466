package rectiflow.flows.solver;

import java.util.List;
import java.util.stream.IntStream;

/**
 * An explicit Runge-Kutta method. Each row weights the previous stages' derivatives to give the
 * next stage's state, and the last row gives the step's result. A stage's time is the sum of its
 * row.
 */
record ButcherTableau(List<List<Double>> rows) {
  static final ButcherTableau EULER = new ButcherTableau(List.of(List.of(1.0)));
  static final ButcherTableau MIDPOINT =
      new ButcherTableau(List.of(List.of(0.5), List.of(0.0, 1.0)));
  static final ButcherTableau HEUN = new ButcherTableau(List.of(List.of(1.0), List.of(0.5, 0.5)));
  static final ButcherTableau RK4 =
      new ButcherTableau(
          List.of(
              List.of(0.5),
              List.of(0.0, 0.5),
              List.of(0.0, 0.0, 1.0),
              List.of(1 / 6.0, 1 / 3.0, 1 / 3.0, 1 / 6.0)));

  /** The fraction of a step at which each stage is evaluated. */
  double[] computeStageTimes() {
    return IntStream.range(0, rows.size())
        .mapToDouble(stage ->
            stage == 0 ? 0 : rows.get(stage - 1).stream().mapToDouble(Double::doubleValue).sum())
        .toArray();
  }
}

package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.math3.stat.StatUtils;
import org.junit.jupiter.api.Test;
import rectiflow.core.backend.Backend;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.solver.ProbabilityFlow;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.Network;

/** The ODE's marginals at time 1, against those of the SDE simulated by Euler-Maruyama. */
class ProbabilityFlowTest {
  private static final int COUNT = 20_000;
  private static final int STEPS = 200;

  private interface SdeStep {
    void advance(double[] x, double time, double first, double second);
  }

  private final SplittableRandom random = new SplittableRandom(1);

  @Test
  void marginalsMatchSdeWithTimeDependentScalarDiffusion() {
    // dx = dt + 2t dW from N(0, I) has the marginals N(t, 1 + 4t^3 / 3).
    Network ode =
        ProbabilityFlow.of(
            2,
            (_, _) -> Node.constant(1),
            t -> t.times(2),
            (x, t) -> t.minus(x).over(t.square().times(t).times(4 / 3.0).plus(1)));
    assertSameMarginals(
        ode,
        (x, time, first, second) -> {
          x[0] += 1.0 / STEPS + 2 * time * first;
          x[1] += 1.0 / STEPS + 2 * time * second;
        });
  }

  @Test
  void marginalsMatchSdeWithStateDependentMatrixDiffusion() {
    // Two Brownian motions (u, w) from N(0, I), seen as x = (u, w + u^2 / 2). By Ito's lemma,
    // dx = (0, 1/2) dt + [1 0; u 1] dW, and the density of x is that of (u, w).
    ProbabilityFlow.Field score =
        (x, t) -> {
          Node u = x.slice(1, 0, 1);
          Node w = x.slice(1, 1, 1).minus(u.square().times(0.5));
          return Node.concat(1, List.of(u.minus(w.times(u)), w)).over(t.plus(1)).times(-1);
        };
    Node identity = Node.constant(Tensor.of(Shape.of(2, 2), 1, 0, 0, 1));
    Node corner = Node.constant(Tensor.of(Shape.of(2, 2), 0, 0, 1, 0));
    ProbabilityFlow.Field diffusion =
        (x, _) ->
            x.slice(1, 0, 1).reshape(Shape.of(x.shape().dim(0), 1, 1)).times(corner).plus(identity);
    Network ode =
        ProbabilityFlow.ofMatrix(
            2, (_, _) -> Node.constant(Tensor.of(Shape.of(2), 0, 0.5f)), diffusion, score);
    assertSameMarginals(
        ode,
        x -> x[1] += x[0] * x[0] / 2,
        (x, _, first, second) -> {
          x[1] += 0.5 / STEPS + x[0] * first + second;
          x[0] += first;
        });
  }

  private void assertSameMarginals(Network ode, SdeStep step) {
    assertSameMarginals(ode, _ -> {}, step);
  }

  private void assertSameMarginals(Network ode, Consumer<double[]> toStart, SdeStep step) {
    double[][] points =
        Stream.generate(() -> new double[] {random.nextGaussian(), random.nextGaussian()})
            .limit(COUNT)
            .toArray(double[][]::new);
    Arrays.stream(points).forEach(toStart);
    Tensor flowed;
    try (Backend backend = Backend.best()) {
      flowed =
          Flow.of(ode, backend)
              .sampler()
              .seed(0)
              .solver(Solver.rk4(20))
              .solve(Tensor.generate(Shape.of(COUNT, 2), i -> points[i / 2][i % 2]))
              .result();
    }
    double noiseScale = Math.sqrt(1.0 / STEPS);
    for (double[] point : points) {
      for (int i = 0; i < STEPS; i++) {
        step.advance(
            point,
            (i + 0.5) / STEPS,
            noiseScale * random.nextGaussian(),
            noiseScale * random.nextGaussian());
      }
    }
    for (int axis : new int[] {0, 1}) {
      double[] simulated = Arrays.stream(points).mapToDouble(point -> point[axis]).toArray();
      double[] solved =
          IntStream.range(0, COUNT).mapToDouble(i -> flowed.get(2 * i + axis)).toArray();
      for (double percent : new double[] {10, 30, 50, 70, 90}) {
        assertThat(StatUtils.percentile(solved, percent))
            .isCloseTo(StatUtils.percentile(simulated, percent), within(0.07));
      }
    }
  }
}

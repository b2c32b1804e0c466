package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static rectiflow.flows.AnalyticGaussianNetwork.MEAN;
import static rectiflow.flows.AnalyticGaussianNetwork.STD;

import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.core.backend.Backend;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.data.Source;
import rectiflow.flows.metric.BitsPerDimension;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.Prediction;
import rectiflow.flows.sample.LogLikelihood;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;

/** Solvers, inversion and likelihood, on flows between Gaussians. */
class ClosedFormFlowTest {
  private static final Tensor GRID = Tensor.generate(Shape.of(9, 1), i -> (i - 4) / 2.0);

  private final Backend backend = Backend.best();

  @AfterEach
  void close() {
    backend.close();
  }

  static Stream<Arguments> orders() {
    return Stream.of(
        Arguments.of((IntFunction<Solver>) Solver::euler, 1, 1, 32),
        Arguments.of((IntFunction<Solver>) Solver::midpoint, 2, 2, 16),
        Arguments.of((IntFunction<Solver>) Solver::heun, 2, 2, 16),
        Arguments.of((IntFunction<Solver>) Solver::rk4, 4, 4, 6));
  }

  static Stream<AnalyticGaussianNetwork> models() {
    return Stream.concat(
        Stream.of(AnalyticGaussianNetwork.linear(1, Prediction.VELOCITY)),
        Stream.of(Prediction.NOISE, Prediction.DATA)
            .flatMap(output ->
                Stream.of(
                    AnalyticGaussianNetwork.linear(1, output),
                    AnalyticGaussianNetwork.cosine(1, output))));
  }

  @ParameterizedTest
  @MethodSource("orders")
  void solverConvergesAtItsOrder(IntFunction<Solver> solver, int order, int stages, int steps) {
    Sampler sampler =
        AnalyticGaussianNetwork.cosine(1, Prediction.VELOCITY)
            .sampler(Normalizer.IDENTITY, backend);
    // On the linear path, or over the whole interval, leading errors cancel and orders come out
    // higher.
    IntToDoubleFunction error =
        count -> {
          Solution solution = sampler.solver(solver.apply(count)).trajectory(GRID, 2);
          assertThat(solution.evaluations()).isEqualTo(count * stages);
          return IntStream.range(0, 9)
              .mapToDouble(i ->
                  Math.abs(
                      solution.states().get(1).get(i)
                          - (MEAN + Math.hypot(1, STD) * GRID.get(i)) / Math.sqrt(2)))
              .max()
              .orElseThrow();
        };
    assertThat(Math.log(error.applyAsDouble(steps) / error.applyAsDouble(2 * steps)) / Math.log(2))
        .isCloseTo(order, within(0.3));
  }

  @Test
  void adaptiveSolverUsesMoreEvaluationsAtLowerTolerance() {
    Sampler sampler =
        AnalyticGaussianNetwork.linear(1, Prediction.VELOCITY)
            .sampler(Normalizer.IDENTITY, backend);
    Solution coarse = sampler.solver(Solver.rk45(1e-2)).solve(GRID);
    Solution fine = sampler.solver(Solver.rk45(1e-6)).solve(GRID);
    assertThat(fine.evaluations()).isGreaterThan(coarse.evaluations());
    assertThat(fine.result().toArray())
        .containsExactly(
            Tensor.generate(GRID.shape(), i -> MEAN + STD * GRID.get(i)).toArray(), within(1e-5f));
    assertThat(sampler.trajectory(GRID, 7).result()).isEqualTo(fine.result());
  }

  @ParameterizedTest
  @MethodSource("models")
  void odeAndSdeMatchTargetMarginals(AnalyticGaussianNetwork model) {
    for (Solver solver : List.of(Solver.heun(100), Solver.rk45(), Solver.sde(200))) {
      Sampler sampler = model.sampler(Normalizer.IDENTITY, backend).solver(solver).batch(10_000);
      List<Tensor> states = sampler.trajectory(sampler.startPoints(10_000), 2).states();
      double a = model.path().a().applyAsDouble(0.5);
      MomentAssertions.assertClose(
          states.get(1), a * MEAN, Math.hypot(a * STD, model.path().s().applyAsDouble(0.5)), 0.04);
      MomentAssertions.assertClose(states.get(2), MEAN, STD, 0.04);
    }
  }

  @Test
  void sdeDecorrelatesFromStartAndIsBatchInvariant() {
    Sampler sampler =
        AnalyticGaussianNetwork.linear(1, Prediction.VELOCITY)
            .sampler(Normalizer.IDENTITY, backend)
            .solver(Solver.sde(20));
    Tensor samples = sampler.solve(Tensor.filled(Shape.of(7, 1), 0)).result();
    assertThat(samples.toArray()).doesNotHaveDuplicates();
    assertThat(sampler.batch(3).solve(Tensor.filled(Shape.of(7, 1), 0)).result())
        .isEqualTo(samples);
  }

  @ParameterizedTest
  @MethodSource("models")
  void inversionRecoversStartPoints(AnalyticGaussianNetwork model) {
    Sampler sampler =
        model
            .sampler(Normalizer.of(new double[] {100}, new double[] {7}), backend)
            .solver(Solver.rk45(1e-6));
    assertThat(sampler.invert(sampler.solve(GRID).result()).result().toArray())
        .containsExactly(GRID.toArray(), within(1e-3f));
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 40})
  void likelihoodMatchesTrueDensityInDataUnits(int size) {
    double[] units = IntStream.range(0, size).mapToDouble(i -> Math.pow(10, i % 3 - 1)).toArray();
    RandomStream random = RandomStream.of(0, "data");
    Tensor data =
        Tensor.generate(Shape.of(5, size), i -> units[i % size] * (MEAN + random.normal(i)));
    // The Jacobian is diagonal here, for which a probe of signs is exact too.
    Sampler sampler =
        AnalyticGaussianNetwork.linear(size, Prediction.VELOCITY)
            .sampler(Normalizer.of(new double[size], units), backend)
            .batch(2);
    Tensor expected =
        Tensor.generate(
            Shape.of(5),
            row ->
                IntStream.range(0, size)
                    .mapToDouble(i ->
                        AnalyticGaussianNetwork.logDensity(
                            data.get(row * size + i), MEAN * units[i], STD * units[i]))
                    .sum());
    for (Solver solver : List.of(Solver.rk45(1e-6), Solver.rk4(30))) {
      assertThat(sampler.solver(solver).logLikelihood(data).result().toArray())
          .containsExactly(expected.toArray(), within(2e-3f));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {LogLikelihood.MAX_EXACT_SIZE, 20})
  void divergenceIsExactOrUnbiasedForDenseJacobian(int size) {
    // dx/dt = mean(x) has a divergence of 1, and keeps the origin where it is.
    Sampler sampler =
        Flow.of(
                new LambdaNetwork(Shape.of(size), 0, (x, time, _) -> x.meanTo(time.shape())),
                backend)
            .sampler()
            .seed(0)
            .solver(Solver.euler(4));
    Tensor values = sampler.logLikelihood(Tensor.filled(Shape.of(4000, size), 0)).result();
    double expected = size * AnalyticGaussianNetwork.logDensity(0, 0, 1) - 1;
    if (size > LogLikelihood.MAX_EXACT_SIZE) {
      // This is the standard deviation of one probe, so the probe is fixed over the whole
      // trajectory.
      MomentAssertions.assertClose(values, expected, Math.sqrt(2 - 2.0 / size), 0.08);
    } else {
      assertThat(values.toArray()).containsOnly(new float[] {(float) expected}, within(1e-4f));
    }
  }

  @Test
  void uniformDensityHasEightBitsPerDimension() {
    assertThat(BitsPerDimension.of(784 * Math.log(255 / 256.0), 784)).isCloseTo(8, within(1e-9));
    MomentAssertions.assertClose(
        BitsPerDimension.dequantize(Tensor.filled(Shape.of(20_000), 1), 0),
        1,
        1 / (255 * Math.sqrt(12)),
        0.03);
  }

  @ParameterizedTest
  @EnumSource(Prediction.class)
  void everyPathIsFiniteAtOneStepAndAtBothEnds(Prediction prediction) {
    Network network = new Mlp(Shape.of(1), 0, 8);
    for (FlowPath path :
        List.of(
            FlowPath.linear(),
            FlowPath.cosine(),
            FlowPath.variancePreserving(),
            FlowPath.varianceExploding())) {
      Sampler sampler =
          new Flow(
                  network,
                  network.parameters().initialize(0),
                  new Formulation(
                      path,
                      prediction,
                      Coupling.independent(),
                      Source.gaussian(),
                      Normalizer.IDENTITY,
                      false),
                  backend)
              .sampler()
              .seed(0);
      for (Solver solver : List.of(Solver.euler(1), Solver.sde(1), Solver.heun(1), Solver.rk4(3))) {
        assertThat(sampler.solver(solver).solve(GRID).result().toArray())
            .usingComparatorWithPrecision(1e4f)
            .containsOnly(0);
      }
      Tensor samples = sampler.solver(Solver.rk45(1e-6)).solve(GRID).result();
      assertThat(sampler.invert(samples).result().toArray())
          .containsExactly(GRID.toArray(), within(0.01f));
    }
  }

  @Test
  void rejectsOperationsWithoutRequiredScoreOrDensity() {
    Source data = Source.of(Dataset.of(GRID));
    FlowPath line = FlowPath.linear();
    assertThatThrownBy(() -> createSampler(line, Prediction.NOISE, Coupling.independent(), data))
        .hasMessageContaining("Gaussian source");
    assertThatThrownBy(() ->
            createSampler(line, Prediction.NOISE, Coupling.optimalTransport(), Source.gaussian()))
        .hasMessageContaining("independent pairs");
    assertThatThrownBy(
            () -> createSampler(FlowPath.bridge(1), Prediction.DATA, Coupling.independent(), data))
        .hasMessageContaining("only the velocity");
    assertThatThrownBy(() ->
            createSampler(
                FlowPath.varianceExploding(), Prediction.VELOCITY, Coupling.independent(), data))
        .hasMessageContaining("wide noise");
    assertThatThrownBy(() ->
            createSampler(line, Prediction.VELOCITY, Coupling.independent(), data)
                .solver(Solver.sde(9)))
        .hasMessageContaining("score");
    assertThatThrownBy(() ->
            createSampler(line, Prediction.VELOCITY, Coupling.sinkhorn(1), Source.gaussian())
                .solver(Solver.sde(9)))
        .hasMessageContaining("score");
    assertThatThrownBy(() ->
            createSampler(line, Prediction.VELOCITY, Coupling.independent(), data)
                .logLikelihood(GRID))
        .hasMessageContaining("density");
    assertThatThrownBy(() ->
            createSampler(line, Prediction.VELOCITY, Coupling.independent(), Source.gaussian())
                .solver(Solver.sde(9))
                .invert(GRID))
        .hasMessageContaining("backwards");
    assertThatThrownBy(() ->
            Flow.of(new Mlp(Shape.of(1), 2, 4), backend).sampler().seed(0).logLikelihood(GRID))
        .hasMessageContaining("classes");
  }

  private Sampler createSampler(
      FlowPath path, Prediction prediction, Coupling coupling, Source source) {
    Network network = new Mlp(Shape.of(1), 0, 4);
    return new Flow(
            network,
            network.parameters().initialize(0),
            new Formulation(path, prediction, coupling, source, Normalizer.IDENTITY, false),
            backend)
        .sampler()
        .seed(0);
  }
}

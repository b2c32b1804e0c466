package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Backend;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.data.Source;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.Prediction;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.Network;

/** Inpainting and interpolation, on flows whose results are known. */
class InpaintingAndInterpolationTest {
  private static final Tensor KNOWN = Tensor.generate(Shape.of(5, 2), i -> i / 4.0);
  private static final Tensor SECOND = Tensor.of(Shape.of(2), 0, 1);

  private final Backend backend = Backend.best();

  @AfterEach
  void close() {
    backend.close();
  }

  /**
   * Each value's velocity is the first value, so the second accumulates the integral of the first.
   */
  private Sampler createIntegratingSampler(FlowPath path, Coupling coupling, Source source) {
    Network network = new LambdaNetwork(Shape.of(2), 0, (x, _, _) -> x.slice(1, 0, 1));
    return new Flow(
            network,
            network.parameters().initialize(0),
            new Formulation(
                path, Prediction.VELOCITY, coupling, source, Normalizer.CENTERED_PIXELS, false),
            backend)
        .sampler()
        .seed(0);
  }

  static Stream<Solver> solvers() {
    return Stream.of(Solver.rk4(10), Solver.rk45(1e-6));
  }

  @ParameterizedTest
  @MethodSource("solvers")
  void networkReceivesKnownValuesOnTheirPath(Solver solver) {
    Sampler sampler =
        createIntegratingSampler(FlowPath.cosine(), Coupling.independent(), Source.gaussian())
            .solver(solver)
            .batch(2);
    Tensor noise = sampler.startPoints(5);
    Tensor filled = sampler.inpaint(KNOWN, SECOND).result();
    for (int i = 0; i < 10; i += 2) {
      // Over a quarter turn, the sine and the cosine both average 2 / pi.
      double inModel = noise.get(i + 1) + (2 * KNOWN.get(i) - 1 + noise.get(i)) * 2 / Math.PI;
      assertThat(filled.get(i)).isEqualTo(KNOWN.get(i));
      assertThat((double) filled.get(i + 1)).isCloseTo((inModel + 1) / 2, within(1e-4));
    }
  }

  @Test
  void inpaintingMatchesSamplingForIndependentValues() {
    Sampler sampler =
        AnalyticGaussianNetwork.linear(2, Prediction.DATA)
            .sampler(Normalizer.IDENTITY, backend)
            .solver(Solver.sde(20));
    Tensor mask = Tensor.generate(KNOWN.shape(), i -> i % 3 == 0 ? 1 : 0);
    Tensor drawn = sampler.draw(5);
    Solution solution = sampler.inpaint(KNOWN, mask, 2);
    assertThat(solution.result().toArray())
        .containsExactly(
            Tensor.generate(KNOWN.shape(), i -> (i % 3 == 0 ? drawn : KNOWN).get(i)).toArray(),
            within(1e-5f));
    assertThat(solution.states().get(1).get(1))
        .isCloseTo((sampler.startPoints(1).get(1) + KNOWN.get(1)) / 2, within(1e-5f));
  }

  @Test
  void inpaintingRejectsUnsupportedFormulations() {
    for (Sampler sampler :
        List.of(
            createIntegratingSampler(FlowPath.bridge(1), Coupling.independent(), Source.gaussian()),
            createIntegratingSampler(
                FlowPath.linear(), Coupling.optimalTransport(), Source.gaussian()),
            createIntegratingSampler(
                FlowPath.linear(), Coupling.independent(), Source.of(Dataset.of(KNOWN))))) {
      assertThatThrownBy(() -> sampler.inpaint(KNOWN, SECOND))
          .hasMessageContaining("inpainting needs");
    }
    Sampler sampler =
        createIntegratingSampler(FlowPath.linear(), Coupling.independent(), Source.gaussian());
    assertThatThrownBy(() -> sampler.inpaint(KNOWN, Tensor.of(Shape.of(2), 0, 0.5f)))
        .hasMessageContaining("only 0");
    assertThatThrownBy(() -> sampler.inpaint(KNOWN, Tensor.filled(Shape.of(3), 1)))
        .isInstanceOf(InvalidInputException.class);
  }

  @Test
  void interpolationUsesSlerpForGaussianSource() {
    Sampler sampler =
        AnalyticGaussianNetwork.linear(2, Prediction.VELOCITY)
            .sampler(Normalizer.IDENTITY, backend)
            .solver(Solver.rk4(20));
    // The flow takes noise z to MEAN + STD z. This goes from (1, 0) to (0, 2) in steps of 30
    // degrees.
    IntFunction<Tensor> at =
        step ->
            Tensor.generate(
                Shape.of(2),
                i ->
                    AnalyticGaussianNetwork.MEAN
                        + AnalyticGaussianNetwork.STD
                            * (1 + step / 3.0)
                            * Math.cos(Math.PI * (step / 6.0 - i / 2.0)));
    Tensor interpolated = sampler.interpolate(at.apply(0), at.apply(3), 4).result();
    for (int step = 0; step < 4; step++) {
      assertThat(interpolated.slice(0, step, 1).toArray())
          .containsExactly(at.apply(step).toArray(), within(2e-3f));
    }
    assertThat(sampler.interpolate(at.apply(1), at.apply(1), 3).result().slice(0, 1, 1).toArray())
        .containsExactly(at.apply(1).toArray(), within(2e-3f));
    assertThatThrownBy(() -> sampler.interpolate(at.apply(0), at.apply(3), 1))
        .hasMessageContaining("at least 2");
    assertThatThrownBy(() -> sampler.solver(Solver.sde(5)).interpolate(at.apply(0), at.apply(3), 3))
        .hasMessageContaining("backwards");
  }

  @Test
  void interpolationUsesLerpForDatasetSource() {
    Tensor interpolated =
        createIntegratingSampler(
                FlowPath.linear(), Coupling.independent(), Source.of(Dataset.of(KNOWN)))
            .interpolate(Tensor.of(Shape.of(2), 1, 0), Tensor.of(Shape.of(2), 0, 3), 3)
            .result();
    assertThat(interpolated.toArray())
        .containsExactly(new float[] {1, 0, 0.5f, 1.5f, 0, 3}, within(2e-3f));
  }

  @Test
  void interpolationRequiresSingleClassAndUniqueArc() {
    Sampler sampler =
        new LambdaNetwork(Shape.of(1), 2, (_, _, label) -> label)
            .createFlow(Normalizer.IDENTITY, backend)
            .sampler()
            .seed(0);
    Tensor low = Tensor.of(Shape.of(1), 0.5f);
    Tensor high = Tensor.of(Shape.of(1), 1.5f);
    assertThatThrownBy(() -> sampler.labels(0, 1, 1).interpolate(low, high, 3))
        .hasMessageContaining("one class");
    assertThatThrownBy(() -> sampler.label(1).interpolate(low, high, 3))
        .hasMessageContaining("opposite");
    assertThat(sampler.label(0).interpolate(low, high, 3).result().get(1))
        .isCloseTo(1, within(1e-4f));
  }
}

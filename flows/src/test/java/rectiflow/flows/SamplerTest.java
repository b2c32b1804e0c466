package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.core.MemoryLimitException;
import rectiflow.core.backend.Backend;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.ClassicUNet;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;

class SamplerTest {
  private static final Shape POINT = Shape.of(1);

  private final Backend backend = Backend.best();

  @AfterEach
  void close() {
    backend.close();
  }

  @Test
  void eulerEvaluatesAtTheStartOfEachStepAndEndsAtOne() {
    Tensor one = Tensor.filled(Shape.of(1, 1), 1);
    assertThat(
            createSampler(0, (_, time, _) -> time)
                .solver(Solver.euler(4))
                .solve(one)
                .result()
                .get(0))
        .isEqualTo(1 + (0 + 0.25f + 0.5f + 0.75f) / 4);
    assertThat(createSampler(0, (x, _, _) -> x).solver(Solver.euler(10)).solve(one).result().get(0))
        .isCloseTo((float) Math.pow(1.1, 10), within(1e-5f));
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, 1, 2.5})
  void guidanceCombinesConditionalAndUnconditionalVelocities(double guidance) {
    Tensor samples =
        createSampler(3, (_, _, label) -> label)
            .guidance(guidance)
            .solver(Solver.euler(1))
            .batch(2)
            .solve(Tensor.filled(Shape.of(5, 1), 0))
            .result();
    assertThat(samples)
        .isEqualTo(Tensor.generate(Shape.of(5, 1), i -> guidance * (i % 3) + (1 - guidance) * 3));
  }

  @Test
  void batchSizeIsHalvedAboveMemoryLimit() {
    LambdaNetwork.Field fitsThree =
        (x, _, _) -> {
          if (x.shape().dim(0) > 3) {
            throw new MemoryLimitException("no room");
          }
          return x;
        };
    assertThat(createSampler(0, fitsThree).draw(20))
        .isEqualTo(createSampler(0, (x, _, _) -> x).batch(3).draw(20));
  }

  @Test
  void trajectoryRunsFromNoiseToSamplesInDataUnits() {
    Sampler sampler =
        new LambdaNetwork(POINT, 0, (_, _, _) -> Node.constant(4))
            .createFlow(Normalizer.of(new double[] {10}, new double[] {2}), backend)
            .sampler()
            .seed(0)
            .solver(Solver.euler(8));
    assertThat(sampler.trajectory(Tensor.filled(Shape.of(1, 1), 1), 2).states())
        .extracting(state -> state.get(0))
        .containsExactly(12f, 16f, 20f);
  }

  @Test
  void sampleDependsOnlyOnSeedAndIndex() {
    Network network = new ClassicUNet(Shape.of(1, 8, 12), 3, 17);
    Flow flow = Flow.of(network, backend);
    Supplier<Sampler> sampler = () -> flow.sampler().seed(0).solver(Solver.euler(2)).guidance(2);
    Tensor together = sampler.get().draw(7);
    assertThat(sampler.get().batch(3).draw(7)).isEqualTo(together);
    assertThat(sampler.get().batch(1).draw(2)).isEqualTo(together.slice(0, 0, 2));
    assertThat(sampler.get().seed(1).draw(7)).isNotEqualTo(together);
  }

  @Test
  void rejectsGuidanceWithoutLabelDropoutAndInvalidLabelOrShape() {
    Network network = new Mlp(POINT, 2, 4);
    Flow withoutLabelDropout =
        Flow.training(network)
            .labelDropout(0)
            .fit(
                Dataset.of(Tensor.filled(Shape.of(2, 1), 0), new int[] {0, 1}),
                Budget.steps(1),
                backend);
    assertThatThrownBy(() -> withoutLabelDropout.sampler().guidance(2))
        .hasMessageContaining("label dropout");
    assertThatThrownBy(() -> withoutLabelDropout.sampler().label(2))
        .hasMessageContaining("no class 2");
    assertThatThrownBy(() -> withoutLabelDropout.sampler().solve(Tensor.filled(Shape.of(2, 3), 0)))
        .hasMessageContaining("Nx1");
  }

  @Test
  void unconditionalModelRejectsGuidance() {
    assertThatThrownBy(() -> createSampler(0, (x, _, _) -> x).guidance(2))
        .hasMessageContaining("no classes");
  }

  @Test
  void nonFiniteSamplesAreRejected() {
    assertThatThrownBy(() -> createSampler(0, (x, _, _) -> x.times(1e30)).draw(1))
        .hasMessageContaining("not finite");
  }

  @Test
  void drawsRepeatOnlyWithASeed() {
    Sampler sampler = Flow.of(new Mlp(POINT, 0, 4), backend).sampler();

    assertThat(sampler.draw(4)).isNotEqualTo(sampler.draw(4));
    assertThat(sampler.seed(5).draw(4)).isEqualTo(sampler.draw(4));
  }

  private Sampler createSampler(int classes, LambdaNetwork.Field field) {
    return new LambdaNetwork(POINT, classes, field)
        .createFlow(Normalizer.IDENTITY, backend)
        .sampler()
        .seed(0);
  }
}

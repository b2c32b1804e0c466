package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.data.Pairs;
import rectiflow.flows.metric.Paths;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.objective.Loss;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.Prediction;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.ClassicUNet;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;

/** Reflow, distillation and consistency training, against the exact flow between two Gaussians. */
class FewStepsTest {
  private static final Network MLP = new Mlp(Shape.of(1), 0, 32);
  private static final Network CONDITIONAL_MLP = new Mlp(Shape.of(1), 2, 4);
  private static final Tensor STARTS = Tensor.of(Shape.of(5, 1), -1.5f, -0.7f, 0, 0.4f, 1.5f);

  private final Backend backend = Backends.open("cpu", 1);
  private final Sampler exact =
      AnalyticGaussianNetwork.linear(1, Prediction.VELOCITY)
          .sampler(Normalizer.IDENTITY, backend)
          .solver(Solver.rk4(16));

  @AfterEach
  void close() {
    backend.close();
  }

  private Flow createUntrainedFlow(Network network, Normalizer normalizer) {
    return new Flow(
        network,
        network.parameters().initialize(0),
        Formulation.createRectified(normalizer),
        backend);
  }

  private static void assertExactMap(Sampler sampler, float tolerance) {
    Tensor expected =
        Tensor.generate(
            STARTS.shape(),
            i -> AnalyticGaussianNetwork.MEAN + AnalyticGaussianNetwork.STD * STARTS.get(i));
    assertThat(sampler.solve(STARTS).result().toArray())
        .containsExactly(expected.toArray(), within(tolerance));
  }

  @Test
  void straightnessAndTransportCostMatchClosedForms() {
    // Each point moves as t MEAN + std(t) start.
    double variance = AnalyticGaussianNetwork.STD * AnalyticGaussianNetwork.STD;
    double expectedStraightness =
        IntStream.range(0, 10_000)
            .mapToDouble(i -> (i + 0.5) / 10_000)
            .map(t -> (t * variance - (1 - t)) / Math.sqrt(t * t * variance + (1 - t) * (1 - t)))
            .map(derivative -> Math.pow(derivative - (AnalyticGaussianNetwork.STD - 1), 2))
            .average()
            .orElseThrow();
    Paths paths =
        Paths.of(exact.solver(Solver.rk4(64)).trajectory(Tensor.of(Shape.of(2, 1), -1, 1), 64));
    assertThat(paths.straightness()).isCloseTo(expectedStraightness, withinPercentage(0.2));
    assertThat(paths.transportCost())
        .isCloseTo(
            Math.pow(AnalyticGaussianNetwork.MEAN, 2)
                + Math.pow(AnalyticGaussianNetwork.STD - 1, 2),
            withinPercentage(0.01));
  }

  @Test
  void reflowPreservesMapAndStraightensPathsUnderNormalization() {
    Normalizer units = Normalizer.of(new double[] {1}, new double[] {0.5});
    Flow straight =
        createUntrainedFlow(MLP, units)
            .reflow()
            .learningRate(0.01)
            .fit(exact.pairs(2_000), Budget.steps(1_500), backend);
    assertExactMap(straight.sampler().seed(0).solver(Solver.euler(1)), 0.03f);
    assertExactMap(straight.sampler().seed(0).solver(Solver.rk45()), 0.03f);
    assertThat(Paths.of(straight.sampler().seed(0).trajectory(STARTS, 50)).straightness())
        .isLessThan(1e-3);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void distilledModelMatchesTeacherEndpointsAtItsStepCount(int steps) {
    Tensor ends = exact.draw(2_000);
    Flow generator =
        createUntrainedFlow(MLP, Normalizer.IDENTITY)
            .distill(steps)
            .learningRate(0.01)
            .fit(exact.pairsEndingAt(ends), Budget.steps(800), backend);
    assertExactMap(generator.sampler().seed(0), 0.03f);
    assertThat(generator.sampler().solve(STARTS).evaluations()).isEqualTo(steps);
  }

  @Test
  void consistencyTrainingLearnsMapWithoutTeacher() {
    Flow consistencyModel =
        Flow.training(MLP)
            .normalizer(Normalizer.IDENTITY)
            .objective(Objective.consistency(2))
            .batch(256)
            .learningRate(0.004)
            .fit(Dataset.of(exact.draw(10_000)), Budget.steps(4_000), backend);
    // Two Euler steps of the true velocity are 0.5 off at the outer points.
    assertExactMap(consistencyModel.sampler().seed(0), 0.2f);
  }

  @Test
  void consistencyTrainingResumesBitwiseAndMatchesReferenceBackend() {
    Dataset data = Dataset.of(exact.draw(50));
    Training training = Flow.training(MLP).objective(Objective.consistency(2)).batch(8);
    try (Backend referenceBackend = Backends.open("reference", 1);
        Trainer referenceTrainer = training.start(data, Budget.steps(6), referenceBackend);
        Trainer uninterrupted = training.start(data, Budget.steps(6), backend);
        Trainer resumed = training.start(data, Budget.steps(6), backend)) {
      for (int step = 0; step < 3; step++) {
        assertThat(uninterrupted.step()).isCloseTo(referenceTrainer.step(), withinPercentage(0.1));
      }
      resumed.restore(uninterrupted.state());
      assertThat(resumed.step()).isEqualTo(uninterrupted.step());
      assertThat(resumed.state().tensors()).isEqualTo(uninterrupted.state().tensors());
    }
  }

  @Test
  void distillationLossMatchesSamplingWithBatchNorm() {
    Shape image = Shape.of(1, 4, 4);
    Flow teacher = createUntrainedFlow(new ClassicUNet(image, 2, 2), Normalizer.IDENTITY);
    Pairs pairs = teacher.sampler().seed(0).solver(Solver.euler(5)).guidance(2).pairs(4);
    Tensor twoSteps = teacher.sampler().seed(0).solver(Solver.euler(2)).draw(4);
    Tensor ends = pairs.stackFirst(4);
    double error =
        IntStream.range(0, 64)
            .mapToDouble(i -> Math.pow(twoSteps.get(i) - ends.get(i), 2))
            .average()
            .orElseThrow();
    try (Trainer trainer =
        teacher.distill(2).loss(Loss.SQUARED).batch(4).start(pairs, Budget.steps(1), backend)) {
      assertThat((double) trainer.step()).isCloseTo(error, withinPercentage(0.1));
    }
  }

  @Test
  void pairsFromDatasetSourcePreserveUnitsAndLabels() {
    Network network = new Mlp(Shape.of(1), 2, 32);
    Dataset source = Dataset.of(Tensor.of(Shape.of(2, 1), 10, 20));
    Dataset data = Dataset.of(Tensor.of(Shape.of(2, 1), 40, -10), new int[] {0, 1});
    Flow teacher =
        Flow.training(network)
            .source(source)
            .coupling(Coupling.paired())
            .fit(data, Budget.steps(400), backend);
    Pairs pairs = teacher.sampler().seed(0).pairs(2);
    assertThat(pairs.starts().stackFirst(2)).isEqualTo(source.stackFirst(2));
    assertThat(pairs.label(1)).isEqualTo(1);
    Flow student = teacher.distill(1).fit(pairs, Budget.steps(200), backend);
    assertThat(student.sampler().seed(0).draw(2).toArray())
        .containsExactly(new float[] {40, -10}, within(1f));
  }

  @Test
  void reflowedModelRejectsGuidanceAndSdeButHasNormalizedDensity() {
    Flow teacher = createUntrainedFlow(CONDITIONAL_MLP, Normalizer.IDENTITY);
    Pairs guided = teacher.sampler().seed(0).guidance(3).pairs(4);
    Flow reflowed = teacher.reflow().fit(guided, Budget.steps(1), backend);
    assertThatThrownBy(() -> reflowed.sampler().guidance(3)).hasMessageContaining("built in");
    assertThatThrownBy(() -> reflowed.sampler().solver(Solver.sde(4)))
        .hasMessageContaining("score");
    Tensor grid = Tensor.generate(Shape.of(161, 1), i -> i / 10.0 - 8);
    Tensor logDensities = reflowed.sampler().seed(0).label(0).logLikelihood(grid).result();
    assertThat(IntStream.range(0, 161).mapToDouble(i -> Math.exp(logDensities.get(i)) / 10).sum())
        .as("integral of the density")
        .isCloseTo(1, within(1e-3));
  }

  @Test
  void fewStepModelsRejectInversionLikelihoodAndOtherSolvers(@TempDir Path directory)
      throws IOException {
    Flow teacher = createUntrainedFlow(CONDITIONAL_MLP, Normalizer.IDENTITY);
    Pairs guided = teacher.sampler().seed(0).guidance(3).pairs(4);
    Flow reflowed = teacher.reflow().fit(guided, Budget.steps(1), backend);
    Path file = directory.resolve("generator");
    FlowFile.write(reflowed.distill(2).fit(guided, Budget.steps(1), backend), file);
    Flow distilled = FlowFile.read(file, CONDITIONAL_MLP, backend);
    Flow consistent =
        Flow.training(CONDITIONAL_MLP)
            .objective(Objective.consistency(2))
            .fit(guided.ends(), Budget.steps(1), backend);
    for (Flow flow : List.of(distilled, consistent)) {
      Sampler sampler = flow.sampler().seed(0).label(0);
      assertThatThrownBy(() -> sampler.invert(STARTS)).hasMessageContaining("inversion needs");
      assertThatThrownBy(() -> sampler.logLikelihood(STARTS))
          .hasMessageContaining("likelihood needs");
      assertThatThrownBy(() -> sampler.solver(Solver.heun(2))).hasMessageContaining("euler");
    }
    assertThatThrownBy(() -> distilled.sampler().solver(Solver.euler(3)))
        .hasMessageContaining("trained for");
  }

  @Test
  void reflowRejectsUnpairedDataAndConsistencyRejectsBridgePath() {
    Flow teacher = createUntrainedFlow(CONDITIONAL_MLP, Normalizer.IDENTITY);
    Pairs guided = teacher.sampler().seed(0).guidance(3).pairs(4);
    assertThatThrownBy(() -> teacher.reflow().fit(guided.ends(), Budget.steps(1), backend))
        .hasMessageContaining("Sampler.pairs");
    assertThatThrownBy(() ->
            Flow.training(CONDITIONAL_MLP)
                .objective(Objective.consistency(2))
                .path(FlowPath.bridge(1))
                .fit(guided, Budget.steps(1), backend))
        .hasMessageContaining("linear or cosine");
  }
}

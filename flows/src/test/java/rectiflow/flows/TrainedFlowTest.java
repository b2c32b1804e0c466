package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.metric.Wasserstein;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.Prediction;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.Mlp;

/** Small networks, trained on data with known distributions. */
class TrainedFlowTest {
  private static final Shape PLANE = Shape.of(2);

  private final Backend backend = Backends.open("cpu", 1);

  @AfterEach
  void close() {
    backend.close();
  }

  static Stream<Arguments> everyPathAndPrediction() {
    FlowPath customPath =
        FlowPath.of((t, source, data, position) ->
            Arrays.setAll(position, i -> source[i] + t * (2 - t) * (data[i] - source[i])));
    return Stream.concat(
        Stream.of(
                FlowPath.linear(),
                FlowPath.cosine(),
                FlowPath.variancePreserving(),
                FlowPath.varianceExploding())
            .flatMap(path ->
                Arrays.stream(Prediction.values()).map(output -> Arguments.of(path, output))),
        Stream.of(FlowPath.linear(0.01), FlowPath.bridge(0.5), customPath)
            .map(path -> Arguments.of(path, Prediction.VELOCITY)));
  }

  @ParameterizedTest
  @MethodSource("everyPathAndPrediction")
  void learnsRingDistribution(FlowPath path, Prediction prediction) {
    Dataset ring =
        Dataset.of(
            Tensor.generate(
                Shape.of(20_000, 2),
                i -> 30 + 5 * (i % 2 == 0 ? Math.cos(i / 2) : Math.sin(i / 2))));
    Tensor samples =
        createTraining(0)
            .path(path)
            .predict(prediction)
            .fit(ring, Budget.steps(3000), backend)
            .sampler()
            .seed(0)
            .solver(Solver.midpoint(50))
            .draw(1000);
    // A Gaussian of the same variance is at 5.7, and two samples of the ring at about 0.15.
    assertThat(Wasserstein.squared(samples, ring.stackFirst(1000))).isLessThan(0.7);
  }

  @Test
  void likelihoodMatchesTrueDensityOfAnisotropicGaussian() {
    RandomStream random = RandomStream.of(0, "data");
    // The second column is correlated with the first, so scaling alone does not explain the data.
    IntToDoubleFunction value =
        i ->
            i % 2 == 0
                ? 4000 + 800 * random.normal(i)
                : 0.01 * (0.9 * random.normal(i - 1) + 0.3 * random.normal(i));
    Flow flow =
        createTraining(0)
            .fit(
                Dataset.of(Tensor.generate(Shape.of(50_000, 2), value)),
                Budget.steps(3000),
                backend);
    Tensor logDensities =
        flow.sampler()
            .seed(0)
            .logLikelihood(
                Tensor.generate(Shape.of(1000, 2), i -> value.applyAsDouble(100_000 + i)))
            .result();
    double error =
        IntStream.range(0, 1000)
            .mapToDouble(row -> {
              double expected =
                  AnalyticGaussianNetwork.logDensity(random.normal(100_000 + 2 * row), 0, 1)
                      + AnalyticGaussianNetwork.logDensity(random.normal(100_001 + 2 * row), 0, 1)
                      - Math.log(800 * 0.003);
              return Math.abs(logDensities.get(row) - expected);
            })
            .average()
            .orElseThrow();
    assertThat(error).isLessThan(0.1);
  }

  @Test
  void optimalTransportWithinClassesKeepsEachClassAndStraightensThePaths() {
    RandomStream random = RandomStream.of(0, "data");
    Dataset data =
        Dataset.of(
            Tensor.generate(Shape.of(20_000, 2), i -> (i / 2 % 2 == 0 ? -3 : 3) + random.normal(i)),
            IntStream.range(0, 20_000).map(i -> i % 2).toArray());
    Flow flow =
        createTraining(2)
            .coupling(Coupling.optimalTransport())
            .couplingBatch(512)
            .fit(data, Budget.steps(3000), backend);
    MomentAssertions.assertClose(
        flow.sampler().seed(0).label(1).solver(Solver.euler(1)).draw(4000), 3, 1, 0.1);
  }

  @Test
  void pairedCouplingIsLearnedEvenIfNotOptimal() {
    Tensor sources = Tensor.generate(Shape.of(5000, 2), RandomStream.of(0, "sources")::normal);
    Tensor targets =
        Tensor.generate(
            sources.shape(), i -> 10 + (i % 2 == 0 ? -sources.get(i + 1) : sources.get(i - 1)));
    Flow flow =
        createTraining(0)
            .source(Dataset.of(sources))
            .coupling(Coupling.paired())
            .fit(Dataset.of(targets), Budget.steps(3000), backend);
    Tensor start = Tensor.of(Shape.of(1, 2), 1, 0);
    assertThat(flow.sampler().seed(0).solver(Solver.heun(20)).solve(start).result().toArray())
        .containsExactly(new float[] {10, 11}, within(0.15f));
    MomentAssertions.assertClose(flow.sampler().seed(0).draw(2000), 10, 1, 0.1);
  }

  private static Training createTraining(int classes) {
    return Flow.training(new Mlp(PLANE, classes, 64)).batch(256).learningRate(0.004);
  }
}

package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.Backends;
import rectiflow.core.backend.Precision;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Pairs;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.ClassicUNet;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;
import rectiflow.nn.model.UNet;
import rectiflow.nn.optim.Adam;

/**
 * Whole trainings and solves on a real device if the build has one, and otherwise on the emulator.
 */
class DeviceTrainingTest {
  private static final boolean HAS_TORNADO = Boolean.getBoolean("rectiflow.hasTornado");
  private static final int STEP_COUNT = HAS_TORNADO ? 20 : 3;
  private static final Shape IMAGE = Shape.of(2, 8, 12);
  private static final Dataset DATA =
      Dataset.of(
          Tensor.generate(IMAGE.batch(30), RandomStream.of(0, "images")::uniform),
          IntStream.range(0, 30).map(i -> i % 3).toArray());

  static Stream<Network> networks() {
    return Stream.of(
        new ClassicUNet(IMAGE, 3, 9),
        new ClassicUNet(IMAGE, 0, 4),
        new UNet(IMAGE, 3, 6, new UNet.Config(List.of(1, 3), 1, List.of(), 0.1)),
        new Mlp(IMAGE, 3, 70));
  }

  @ParameterizedTest
  @MethodSource("networks")
  void trainingMatchesTheCpuBackend(Network network) {
    assertSameLosses(Flow.training(network).batch(7).optimizer(new Adam(0.9, 0.99, 0.1)), DATA);
  }

  @Test
  void muonAndFewStepObjectivesMatchCpuBackend() {
    Network network = new Mlp(IMAGE, 3, 24);
    assertSameLosses(Flow.training(network).batch(32).objective(Objective.consistency(2)), DATA);
    try (Backend cpu = Backends.open("cpu", 2)) {
      Flow teacher = Flow.training(network).fit(DATA, Budget.steps(20), cpu);
      Pairs pairs = teacher.sampler().seed(0).pairs(40);
      assertSameLosses(teacher.reflow(), pairs);
      assertSameLosses(teacher.distill(2), pairs);
    }
  }

  @Test
  void likelihoodStaysInFp32() {
    Network network = new Mlp(Shape.of(3), 0, 20);
    Dataset data =
        Dataset.of(Tensor.generate(Shape.of(50, 3), RandomStream.of(0, "points")::normal));
    try (Backend cpu = Backends.open("cpu", 1);
        Backend gpu =
            Backends.open(
                "emulated-gpu", BackendOptions.defaults().withPrecision(Precision.BF16))) {
      Function<Backend, float[]> measureDensity =
          backend ->
              Flow.of(network, backend)
                  .sampler()
                  .seed(0)
                  .solver(Solver.euler(2))
                  .logLikelihood(data.stackFirst(5))
                  .result()
                  .toArray();
      assertThat(measureDensity.apply(gpu))
          .containsExactly(measureDensity.apply(cpu), within(1e-5f));
    }
  }

  private static Backend openDevice() {
    return Backends.open(
        HAS_TORNADO ? "tornado" : "emulated",
        BackendOptions.defaults().withPrecision(Precision.FP32));
  }

  private static void assertSameLosses(Training training, Dataset data) {
    try (Backend cpu = Backends.open("cpu", 2);
        Backend tornado = openDevice();
        Trainer expected = training.start(data, Budget.steps(STEP_COUNT), cpu);
        Trainer actual = training.start(data, Budget.steps(STEP_COUNT), tornado)) {
      while (!expected.isFinished()) {
        assertThat(actual.step()).isCloseTo(expected.step(), withinPercentage(0.1));
      }
      assertThat(actual.snapshot().testLoss(data, 7, 7))
          .isCloseTo(expected.snapshot().testLoss(data, 7, 7), withinPercentage(0.1));
    }
  }

  @Test
  void allSamplerOperationsMatchCpuBackend() {
    Network network = new Mlp(Shape.of(3), 2, 20);
    Tensor points = Tensor.generate(Shape.of(5, 3), RandomStream.of(0, "points")::normal);
    List<Function<Sampler, Solution>> jobs =
        List.of(
            sampler -> sampler.solver(Solver.heun(3)).guidance(2).solve(points),
            sampler -> sampler.solver(Solver.sde(3)).solve(points),
            sampler -> sampler.solver(Solver.euler(3)).invert(points),
            sampler -> sampler.logLikelihood(points));
    try (Backend cpu = Backends.open("cpu", 2);
        Backend tornado = openDevice()) {
      for (Function<Sampler, Solution> job : jobs) {
        Function<Backend, float[]> result =
            backend ->
                job.apply(Flow.of(network, backend).sampler().seed(0).label(1)).result().toArray();
        assertThat(result.apply(tornado)).containsExactly(result.apply(cpu), within(1e-3f));
      }
    }
  }
}

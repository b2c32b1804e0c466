package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.file.Path;
import java.util.OptionalInt;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.graph.Node;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.model.CustomParts;
import rectiflow.flows.objective.Loss;
import rectiflow.flows.objective.LossContext;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;

/** A user's objective and loss, on data from N(3, 0.5^2). */
class CustomObjectiveTest {
  private static final Network NETWORK = new Mlp(Shape.of(1), 0, 32);
  private static final RandomStream RANDOM = RandomStream.of(0, "data");
  private static final Dataset DATA =
      Dataset.of(Tensor.generate(Shape.of(5_000, 1), i -> 3 + 0.5 * RANDOM.normal(i)));

  private final Backend backend = Backends.open("cpu", 1);

  /** Regresses on the velocity at time 0 alone, so that one Euler step gives the data's mean. */
  private record OneStepMean(String name) implements Objective {
    @Override
    public String getName() {
      return name;
    }

    @Override
    public Node computeLosses(LossContext context) {
      return context.computeRegressionLosses();
    }

    @Override
    public double chooseTime(double sampledTime) {
      return 0;
    }

    @Override
    public OptionalInt getFixedStepCount() {
      return OptionalInt.of(1);
    }
  }

  @AfterEach
  void closeBackend() {
    backend.close();
  }

  @Test
  void objectiveDeterminesTrainingSamplingAndItsFile(@TempDir Path directory) throws IOException {
    Objective objective = new OneStepMean("mean-jump");
    Path file = directory.resolve("flow.safetensors");
    FlowFile.write(
        Flow.training(NETWORK).objective(objective).fit(DATA, Budget.steps(500), backend), file);
    Flow flow = FlowFile.read(file, CustomParts.NONE.withObjective(objective), backend);

    Solution solution = flow.sampler().solve(Tensor.of(Shape.of(3, 1), -1, 0, 1));
    assertThat(solution.evaluations()).isOne();
    assertThat(solution.result().toArray()).containsExactly(new float[] {3, 3, 3}, within(0.05f));
    assertThatThrownBy(() -> flow.sampler().solver(Solver.heun(4)))
        .hasMessageContaining("1-step euler");
    assertThatThrownBy(() -> FlowFile.read(file, backend))
        .hasMessageContaining("custom objective 'mean-jump'");
  }

  @Test
  void lossWithoutAGradientIsRejected() {
    Loss detached = (prediction, target) -> Loss.SQUARED.compute(prediction.detach(), target);

    assertThatThrownBy(
            () -> Flow.training(NETWORK).loss(detached).start(DATA, Budget.steps(1), backend))
        .hasMessageContaining("no trainable parameter");
    assertThatThrownBy(() ->
            Flow.training(new LambdaNetwork(DATA.shape(), 0, (x, _, _) -> x))
                .start(DATA, Budget.steps(1), backend))
        .hasMessageContaining("no trainable parameter");
  }

  @Test
  void builtInNameIsNotStoredForACustomObjective() {
    Flow flow =
        Flow.training(NETWORK)
            .objective(new OneStepMean("flow"))
            .fit(DATA, Budget.steps(0), backend);

    assertThatThrownBy(() -> FlowFile.toWeights(flow)).hasMessageContaining("reserved");
  }

  @Test
  void lossIsAveragedOverExamplesAndMustHaveOneValueForEach() {
    Loss constantOffset = (prediction, target) -> Loss.SQUARED.compute(prediction, target).plus(7);
    try (Trainer squared = Flow.training(NETWORK).start(DATA, Budget.steps(1), backend);
        Trainer custom =
            Flow.training(NETWORK).loss(constantOffset).start(DATA, Budget.steps(1), backend)) {
      assertThat(custom.step()).isCloseTo(squared.step() + 7, within(1e-4f));
    }
    Loss summed = (prediction, target) -> prediction.minus(target).square().sumTo(Shape.SCALAR);
    assertThatThrownBy(
            () -> Flow.training(NETWORK).loss(summed).start(DATA, Budget.steps(1), backend))
        .hasMessageContaining("one value for each example");
  }
}

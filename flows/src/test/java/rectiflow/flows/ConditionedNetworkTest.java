package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.graph.Node;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.data.Pairs;
import rectiflow.flows.eval.Evaluator;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.layer.Layers;
import rectiflow.nn.layer.Parameter;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.model.Condition;
import rectiflow.nn.model.ConditionedNetwork;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;

/**
 * A user's network with a vector condition, on y | c ~ N(2 (c - 500) / 10, 0.5^2), c ~ N(500,
 * 10^2).
 */
class ConditionedNetworkTest {
  private static final Shape SCALAR = Shape.of(1);
  private static final int SIZE = 20_000;
  private static final RandomStream RANDOM = RandomStream.of(0, "data");
  private static final Dataset DATA =
      Dataset.of(
              Tensor.generate(
                  SCALAR.batch(SIZE), i -> 2 * RANDOM.normal(i) + 0.5 * RANDOM.normal(SIZE + i)))
          .withConditions(
              Dataset.of(Tensor.generate(SCALAR.batch(SIZE), i -> 500 + 10 * RANDOM.normal(i))));
  private static final Network NETWORK = new Regressor(SCALAR, List.of(SCALAR));

  private static Backend backend;
  private static Flow flow;

  private record Regressor(Shape shape, List<Shape> conditionShapes) implements ConditionedNetwork {
    @Override
    public Node velocity(Scope scope, Node x, Node time, Condition condition) {
      Node hidden =
          Node.concat(1, List.of(x, time, condition.tensors().getFirst(), condition.mask()));
      for (int layer = 0; layer < 3; layer++) {
        hidden = Layers.STANDARD.linear(scope.in("hidden" + layer), hidden, 48).silu();
      }
      return Layers.STANDARD.linear(scope.in("head"), hidden, 1);
    }
  }

  /** Its velocity is its condition. */
  private record Identity(Shape shape, List<Shape> conditionShapes) implements ConditionedNetwork {
    @Override
    public Node velocity(Scope scope, Node x, Node time, Condition condition) {
      return condition
          .tensors()
          .getFirst()
          .times(scope.parameter("gain", SCALAR, Parameter.Initializer.constant(1)));
    }
  }

  @BeforeAll
  static void trainFlow() {
    backend = Backends.open("cpu", 1);
    flow = Flow.training(NETWORK).fit(DATA, Budget.steps(3_000), backend);
  }

  @AfterAll
  static void closeBackend() {
    backend.close();
  }

  private static Tensor createConditions(float... values) {
    return Tensor.of(SCALAR.batch(values.length), values);
  }

  @Test
  void samplesAndLikelihoodMatchTheConditionalGaussian() {
    MomentAssertions.assertClose(
        flow.sampler().seed(0).conditions(createConditions(510)).draw(4_000), 2, 0.5, 0.1);
    MomentAssertions.assertClose(
        flow.sampler().seed(0).guidance(0).draw(4_000), 0, Math.hypot(2, 0.5), 0.1);
    float peak = (float) AnalyticGaussianNetwork.logDensity(0, 0, 0.5);
    assertThat(
            flow.sampler()
                .seed(0)
                .conditions(createConditions(510, 495))
                .logLikelihood(createConditions(2, -1))
                .result()
                .toArray())
        .containsExactly(new float[] {peak, peak}, within(0.1f));
  }

  @Test
  void eachSampleKeepsItsConditionInAnyBatch() {
    Tensor conditions = createConditions(480, 490, 500, 510, 520);
    Tensor samples = flow.sampler().seed(0).conditions(conditions).guidance(1.5).batch(2).draw(5);

    for (int i = 0; i < 5; i++) {
      assertThat(samples.get(i))
          .isEqualTo(
              flow.sampler()
                  .seed(0)
                  .conditions(conditions.slice(0, i, 1))
                  .guidance(1.5)
                  .draw(5)
                  .get(i));
    }
  }

  @Test
  void distillationFileAndEvaluationKeepTheConditions(@TempDir Path directory) throws IOException {
    Pairs pairs =
        flow.sampler()
            .seed(0)
            .conditions(DATA.conditions().getFirst().stackFirst(4_000))
            .pairs(4_000);
    Path file = directory.resolve("student.safetensors");
    FlowFile.write(flow.distill(1).fit(pairs, Budget.steps(600), backend), file);
    Flow student = FlowFile.read(file, NETWORK, backend);

    MomentAssertions.assertClose(
        student.sampler().seed(0).conditions(createConditions(490)).draw(4_000), -2, 0.5, 0.15);
    assertThat(Evaluator.of(student, DATA).count(300).evaluate().primary().scores().get("w2"))
        .isLessThan(0.2);
  }

  @Test
  void untrainedFlowReceivesItsConditionUnchanged() {
    Sampler sampler =
        Flow.of(new Identity(SCALAR, List.of(SCALAR)), backend)
            .sampler()
            .seed(0)
            .solver(Solver.euler(1));

    assertThat(
            sampler
                .conditions(createConditions(5, 7))
                .solve(createConditions(1, 1))
                .result()
                .toArray())
        .containsExactly(6, 8);
  }

  @Test
  void imageConditionIsMirroredWithItsExample() {
    Dataset images = Dataset.of(Tensor.generate(Shape.of(1, 1, 1, 2), i -> 2 * i - 1));
    Training training =
        Flow.training(new Identity(images.shape(), List.of(images.shape())))
            .normalizer(Normalizer.IDENTITY)
            .source(Dataset.of(Tensor.filled(images.shape().batch(1), 0)))
            .labelDropout(0)
            .flip(true);

    try (Trainer trainer =
        training.start(images.withConditions(images), Budget.steps(1), backend)) {
      assertThat(trainer.step()).isCloseTo(0, within(1e-10f));
    }
  }

  @Test
  void missingOrMismatchedConditionsAreRejected() {
    assertThatThrownBy(() -> flow.sampler().seed(0).draw(1))
        .hasMessageContaining("Sampler.conditions");
    assertThatThrownBy(() -> flow.sampler().seed(0).conditions(createConditions(1, 2)).draw(3))
        .hasMessageContaining("only 2 conditions");
    assertThatThrownBy(() -> flow.sampler().seed(0).conditions(Tensor.filled(Shape.of(1, 2), 0)))
        .hasMessageContaining("shapes [Nx1]");
    assertThatThrownBy(() -> flow.sampler().seed(0).conditions(createConditions(Float.NaN)))
        .hasMessageContaining("conditions hold NaN");
    assertThatThrownBy(() -> Flow.training(NETWORK).resolve(DATA.withConditions(), backend))
        .hasMessageContaining("the data has []");
    assertThatThrownBy(() -> Flow.training(new Mlp(SCALAR, 0, 4)).resolve(DATA, backend))
        .hasMessageContaining("the data has [1]");
    assertThatThrownBy(() ->
            Flow.training(NETWORK).coupling(Coupling.optimalTransport()).resolve(DATA, backend))
        .hasMessageContaining("biases");
    assertThatThrownBy(() -> DATA.withConditions(DATA.select(3, i -> i)))
        .hasMessageContaining("got 3 conditions");
  }
}

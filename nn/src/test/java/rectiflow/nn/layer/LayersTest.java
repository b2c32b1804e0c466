package rectiflow.nn.layer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.nn.model.ClassicUNet;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.weights.Weights;

class LayersTest {
  private final ParameterSet classic = new ClassicUNet(Shape.of(1, 28, 28), 10, 64).parameters();

  @Test
  void classicUNetParameterCountMatchesPyTorch() {
    assertThat(classic.countTrainableValues()).isEqualTo(2_379_905);
  }

  @Test
  void initialWeightsSpanTheirBounds() {
    Weights weights = classic.initialize(1);
    assertFillsRange(weights.get("merge.conv.weight"), Math.sqrt(6.0 / (9 * 128 + 9 * 64)));
    assertFillsRange(weights.get("up1.shortcut.weight"), 1 / Math.sqrt(16 * 64));
    assertThat(weights.get("merge.conv.bias").toArray()).containsOnly(0.01f);
    assertThat(classic.initialize(2).get("head.weight")).isNotEqualTo(weights.get("head.weight"));
  }

  @Test
  void batchNormIsAccurateWhenMeanFarExceedsStandardDeviation() {
    ParameterSet parameters = new ParameterSet();
    Node y =
        BatchNorm.apply(
            Scope.training(parameters),
            Node.constant(Tensor.generate(Shape.of(4096, 1), i -> 10_000 + (i % 2 * 2 - 1))));
    try (Backend backend = Backend.best();
        Session session = backend.newSession()) {
      parameters.load(parameters.initialize(0), session);
      Program program = session.compile(Graph.of(y));
      program.run();
      assertThat(program.read(y).slice(0, 0, 2).toArray())
          .containsExactly(new float[] {-1, 1}, within(1e-4f));
    }
  }

  @Test
  void mismatchedWeightsAreRejectedWithTensorName() {
    ParameterSet narrow = new Mlp(Shape.of(2), 0, 4).parameters();
    assertThatThrownBy(() -> narrow.check(new Mlp(Shape.of(2), 0, 5).parameters().initialize(0)))
        .hasMessageContainingAll("hidden.0.weight", "5x3", "4x3");
    assertThatThrownBy(() -> narrow.check(new Mlp(Shape.of(2), 0, 4, 4).parameters().initialize(0)))
        .hasMessageContaining("unexpected tensor 'hidden.3");
    assertThatThrownBy(() -> narrow.check(new Mlp(Shape.of(2), 0, 4, 2).parameters().initialize(0)))
        .hasMessageContaining("missing tensor 'hidden.2");
  }

  private static void assertFillsRange(Tensor tensor, double bound) {
    var values =
        IntStream.range(0, tensor.shape().size()).mapToDouble(tensor::get).summaryStatistics();
    assertThat(values.getMax()).isCloseTo(bound, withinPercentage(0.1));
    assertThat(values.getMin()).isCloseTo(-bound, withinPercentage(0.1));
  }
}

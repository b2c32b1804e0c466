package rectiflow.nn.layer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static rectiflow.nn.layer.LayerAssertions.assertMatchesDefinition;

import java.util.List;
import org.junit.jupiter.api.Test;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** PyTorchParityTest checks the values and gradients of the MLP, as a part of the UNet. */
class TimestepEmbeddingTest {
  private final Node time = Node.variable(Shape.of(1, 1));

  @Test
  void featuresAreCosinesThenSines() {
    assertMatchesDefinition(
        TimestepEmbedding.computeSinusoids(time, 4),
        List.of(time),
        List.of(Tensor.filled(time.shape(), 0.375f)),
        arguments -> {
          double t = arguments[0][0];
          return new double[] {
            Math.cos(1000 * t), Math.cos(10 * t), Math.sin(1000 * t), Math.sin(10 * t)
          };
        });
  }

  @Test
  void mlpMapsFeatureCountToWidth() {
    ParameterSet parameters = new ParameterSet();
    TimestepEmbedding.apply(Scope.inference(parameters), time, 6, 5);
    assertThat(parameters.getAll())
        .extracting(Parameter::name, Parameter::fileShape)
        .containsExactly(
            tuple("time1.weight", Shape.of(5, 6)),
            tuple("time1.bias", Shape.of(5)),
            tuple("time2.weight", Shape.of(5, 5)),
            tuple("time2.bias", Shape.of(5)));
  }

  @Test
  void rejectsOddFeatureCountAndTimeOfWrongShape() {
    assertThatThrownBy(() -> TimestepEmbedding.computeSinusoids(time, 5))
        .hasMessage("featureCount must be even and >= 2, got 5");
    assertThatThrownBy(() -> TimestepEmbedding.computeSinusoids(Node.input(Shape.of(3, 2)), 4))
        .hasMessage("time must have shape batch x 1, got 3x2");
  }
}

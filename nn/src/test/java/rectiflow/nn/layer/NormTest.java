package rectiflow.nn.layer;

import static org.assertj.core.api.Assertions.assertThat;
import static rectiflow.nn.layer.LayerAssertions.assertMatchesDefinition;
import static rectiflow.nn.layer.LayerAssertions.sampleNormal;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** The small input scales make the variance comparable to epsilon, so they check its value. */
class NormTest {
  private static final int CHANNEL_COUNT = 19;
  private static final Shape CHANNELS = Shape.of(CHANNEL_COUNT);

  private final ParameterSet parameters = new ParameterSet();
  private final Scope scope = Scope.inference(parameters);
  private final Node x = Node.variable(Shape.of(2, 3, CHANNEL_COUNT));

  @ParameterizedTest
  @CsvSource({"0, 1", "0, 0.003", "1000, 1"})
  void layerNormMatchesItsDefinition(double mean, double scale) {
    Node y = LayerNorm.apply(scope, x);
    Tensor noise = sampleNormal(x.shape(), 1, scale);
    List<Node> variables = parameters.getTrainableVariables();
    assertMatchesDefinition(
        y,
        List.of(x, variables.get(0), variables.get(1)),
        List.of(
            Tensor.generate(x.shape(), i -> mean + noise.get(i)),
            sampleNormal(CHANNELS, 2, 1),
            sampleNormal(CHANNELS, 3, 1)),
        arguments -> computeLayerNorm(arguments[0], arguments[1], arguments[2]));
  }

  @ParameterizedTest
  @ValueSource(doubles = {1, 0.001})
  void rmsNormMatchesItsDefinition(double scale) {
    Node y = RmsNorm.apply(scope, x);
    assertMatchesDefinition(
        y,
        List.of(x, parameters.getTrainableVariables().getFirst()),
        List.of(sampleNormal(x.shape(), 1, scale), sampleNormal(CHANNELS, 2, 1)),
        arguments -> computeRmsNorm(arguments[0], arguments[1]));
  }

  @Test
  void parametersHavePyTorchNamesAndInitialValues() {
    LayerNorm.apply(scope.in("layer"), x);
    RmsNorm.apply(scope.in("rms"), x);
    assertThat(parameters.initialize(0).tensors())
        .isEqualTo(
            Map.of(
                "layer.weight", Tensor.filled(CHANNELS, 1),
                "layer.bias", Tensor.filled(CHANNELS, 0),
                "rms.weight", Tensor.filled(CHANNELS, 1)));
  }

  private static double[] computeLayerNorm(double[] input, double[] weight, double[] bias) {
    return IntStream.range(0, input.length)
        .mapToDouble(i -> {
          double mean = streamRow(input, i).sum() / CHANNEL_COUNT;
          double variance =
              streamRow(input, i).map(v -> (v - mean) * (v - mean)).sum() / CHANNEL_COUNT;
          int channel = i % CHANNEL_COUNT;
          return (input[i] - mean) / Math.sqrt(variance + 1e-5) * weight[channel] + bias[channel];
        })
        .toArray();
  }

  private static double[] computeRmsNorm(double[] input, double[] weight) {
    return IntStream.range(0, input.length)
        .mapToDouble(i -> {
          double meanSquare = streamRow(input, i).map(v -> v * v).sum() / CHANNEL_COUNT;
          return input[i] / Math.sqrt(meanSquare + 0x1p-23) * weight[i % CHANNEL_COUNT];
        })
        .toArray();
  }

  private static DoubleStream streamRow(double[] values, int elementIndex) {
    int start = elementIndex - elementIndex % CHANNEL_COUNT;
    return Arrays.stream(values, start, start + CHANNEL_COUNT);
  }
}

package rectiflow.nn.layer;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static rectiflow.nn.layer.LayerAssertions.assertMatchesDefinition;
import static rectiflow.nn.layer.LayerAssertions.sampleNormal;

import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

class CrossEntropyTest {
  private static final int CLASS_COUNT = 7;

  /** The last label is the null class. */
  private static final int[] LABELS = {0, 6, 3, 3, CLASS_COUNT};

  private final Node logits = Node.variable(Shape.of(LABELS.length, CLASS_COUNT));

  /** In fp32, exp overflows above 89 and underflows below -104. */
  @ParameterizedTest
  @CsvSource({"0, 1", "500, 1", "-500, 1", "0, 150"})
  void lossIsTheNegativeLogSoftmaxOfTheLabel(double offset, double scale) {
    Tensor noise = sampleNormal(logits.shape(), 1, scale);
    Node labels = Node.constant(Tensor.generate(Shape.of(LABELS.length, 1), i -> LABELS[i]));
    assertMatchesDefinition(
        CrossEntropy.apply(logits, labels),
        List.of(logits),
        List.of(Tensor.generate(logits.shape(), i -> offset + noise.get(i))),
        arguments -> computeLosses(arguments[0]));
  }

  @Test
  void rejectsLabelsThatWouldBroadcast() {
    assertThatThrownBy(() -> CrossEntropy.apply(logits, Node.input(Shape.of(1, 1))))
        .isInstanceOf(InvalidInputException.class)
        .hasMessageContaining("got 5x7 and 1x1");
  }

  private static double[] computeLosses(double[] values) {
    double[] losses = new double[LABELS.length];
    for (int row = 0; row < LABELS.length - 1; row++) {
      int start = row * CLASS_COUNT;
      double sum = Arrays.stream(values, start, start + CLASS_COUNT).map(Math::exp).sum();
      losses[row] = Math.log(sum) - values[start + LABELS[row]];
    }
    return losses;
  }
}

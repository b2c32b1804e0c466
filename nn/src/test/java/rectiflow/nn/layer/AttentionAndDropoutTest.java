package rectiflow.nn.layer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

class AttentionAndDropoutTest {
  @ParameterizedTest
  @ValueSource(doubles = {1, 30})
  void attentionMatchesPerHeadSoftmaxAtAnyScoreScale(double scale) {
    int tokenCount = 5;
    int headCount = 2;
    int width = 3;
    RandomStream random = RandomStream.of(1, "test");
    Tensor qkv =
        Tensor.generate(
            Shape.of(2, tokenCount, 3 * headCount * width), i -> scale * random.normal(i));
    Tensor attended = evaluate(Attention.apply(Node.constant(qkv), headCount), _ -> {});
    int channels = headCount * width;
    for (int i = 0; i < attended.shape().size(); i++) {
      int query = i / channels;
      int head = i % channels / width * width;
      int[] keyIndices =
          IntStream.range(0, tokenCount)
              .map(token -> query / tokenCount * tokenCount + token)
              .toArray();
      double[] scores =
          Arrays.stream(keyIndices)
              .mapToDouble(key ->
                  IntStream.range(head, head + width)
                          .mapToDouble(c ->
                              (double) qkv.get(3 * channels * query + c)
                                  * qkv.get(3 * channels * key + channels + c))
                          .sum()
                      / Math.sqrt(width))
              .toArray();
      double maxScore = Arrays.stream(scores).max().orElseThrow();
      double sum = 0;
      double total = 0;
      for (int key = 0; key < tokenCount; key++) {
        sum +=
            Math.exp(scores[key] - maxScore)
                * qkv.get(3 * channels * keyIndices[key] + 2 * channels + i % channels);
        total += Math.exp(scores[key] - maxScore);
      }
      assertThat((double) attended.get(i)).isCloseTo(sum / total, within(1e-4 * scale));
    }
  }

  @Test
  void dropoutPreservesMeanAndIsIndependentAcrossExamplesAndLayers() {
    Scope scope = Scope.training(new ParameterSet());
    Node ones = Node.constant(Tensor.filled(Shape.of(3, 100, 200), 1));
    Tensor masks =
        evaluate(
            Node.concat(
                0,
                List.of(
                    Dropout.apply(scope.in("a"), ones, 0.25),
                    Dropout.apply(scope.in("b"), ones, 0.25))),
            program -> program.write(scope.getDropoutSeeds(3), new float[] {0, 0x1p-23f, 0}));
    assertThat(masks.toArray()).containsOnly(0, 1 / 0.75f);
    assertThat(masks.slice(0, 2, 1)).isEqualTo(masks.slice(0, 0, 1));
    int size = 100 * 200;
    assertThat(IntStream.range(0, size).mapToDouble(masks::get).average().orElseThrow())
        .isCloseTo(1, within(0.015));
    for (int other : new int[] {size, 3 * size, 1}) {
      assertThat(
              IntStream.range(0, size)
                  .mapToDouble(i -> masks.get(i) * masks.get(other + i))
                  .average()
                  .orElseThrow())
          .isCloseTo(1, within(0.025));
    }
    assertThat(Dropout.apply(Scope.inference(new ParameterSet()), ones, 0.25)).isSameAs(ones);
  }

  private static Tensor evaluate(Node node, Consumer<Program> inputs) {
    try (Backend backend = Backend.best();
        Session session = backend.newSession()) {
      Program program = session.compile(Graph.of(node));
      inputs.accept(program);
      program.run();
      return program.read(node);
    }
  }
}

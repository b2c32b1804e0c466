package rectiflow.flows.eval;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;

class StratifiedSamplerTest {
  /** Each example's value is its index. */
  private static final Dataset POOL =
      Dataset.of(Tensor.generate(Shape.of(6, 1), i -> i))
          .withLabels(new int[] {1, 1, 0, 1, 0, 3}, 4);

  private static float[] selectIndices(Dataset pool, int... labels) {
    return StratifiedSampler.matchLabels(pool, labels.length, i -> labels[i])
        .stackFirst(labels.length)
        .toArray();
  }

  @Test
  void selectsClassExamplesInOrderAndWrapsAround() {
    assertThat(selectIndices(POOL, 0, 1, 0, 3, 1, 0, 3)).containsExactly(2, 0, 4, 5, 1, 2, 5);
  }

  @Test
  void missingClassFallsBackToOtherExamples() {
    assertThat(selectIndices(POOL, 2, 9, 0)).containsExactly(0, 1, 2);
  }

  @Test
  void unlabeledPoolIsSelectedInOrder() {
    assertThat(selectIndices(POOL.withoutLabels(), 3, 3, 3, 3, 3, 3, 3))
        .containsExactly(0, 1, 2, 3, 4, 5, 0);
  }

  @Test
  void poolIsScannedLazily() {
    List<Integer> read = new ArrayList<>();
    Dataset instrumented =
        POOL.select(
            POOL.size(),
            index -> {
              read.add(index);
              return index;
            });

    StratifiedSampler.matchLabels(instrumented, 2, i -> i);

    assertThat(read).containsExactly(0, 1, 2);
  }
}

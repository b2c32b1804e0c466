package rectiflow.core.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class TensorTest {
  private final Tensor sequence = Tensor.generate(Shape.of(2, 3, 2), i -> i);

  @Test
  void permuteReordersAxes() {
    assertThat(sequence.permute(2, 0, 1))
        .isEqualTo(Tensor.of(Shape.of(2, 2, 3), 0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11));
    assertThat(sequence.permute(2, 0, 1).permute(Shape.inverse(2, 0, 1))).isEqualTo(sequence);
  }

  @Test
  void sliceSelectsRange() {
    assertThat(sequence.slice(1, 1, 2))
        .isEqualTo(Tensor.of(Shape.of(2, 2, 2), 2, 3, 4, 5, 8, 9, 10, 11));
    assertThatThrownBy(() -> sequence.slice(1, 2, 2)).hasMessageContaining("out of bounds");
  }

  @Test
  void tensorMakesDefensiveCopies() {
    float[] values = {1, 2};
    Tensor tensor = Tensor.of(Shape.of(2), values);
    values[0] = 9;
    tensor.toArray()[1] = 9;
    assertThat(tensor.toArray()).containsExactly(1, 2);
  }
}

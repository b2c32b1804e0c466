package rectiflow.apps.data.array;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** NumPy wrote the files, from {@code arange(24).reshape(2, 3, 4) / 4}. */
class NpyTest {
  private static final Path RESOURCES = Path.of("src/test/resources/npy");
  private static final Tensor EXPECTED = Tensor.generate(Shape.of(2, 3, 4), i -> i / 4.0);

  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(strings = {"float32", "float16", "big-endian-float64", "fortran"})
  void readsNumPyOutput(String name) throws IOException {
    assertThat(Npy.read(RESOURCES.resolve(name + ".npy"))).isEqualTo(EXPECTED);
  }

  @Test
  void writesSameBytesAsNumPy() throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    Npy.write(EXPECTED, out);
    assertThat(out.toByteArray()).isEqualTo(Files.readAllBytes(RESOURCES.resolve("float32.npy")));
  }

  @Test
  void readsIntegersAndRejectsEveryTruncation() throws IOException {
    assertThat(Npy.read(RESOURCES.resolve("integers.npy")))
        .isEqualTo(Tensor.generate(EXPECTED.shape(), i -> i / 4));
    byte[] complete = Files.readAllBytes(RESOURCES.resolve("float32.npy"));
    for (int length = 0; length < complete.length; length++) {
      Path file = Files.write(directory.resolve("prefix.npy"), Arrays.copyOf(complete, length));
      assertThatThrownBy(() -> Npy.read(file))
          .isInstanceOf(InvalidInputException.class)
          .hasMessageContaining("truncated");
    }
  }
}

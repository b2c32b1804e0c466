package rectiflow.nn.weights;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Map;
import java.util.Set;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

class SafetensorsTest {
  private static final Weights WEIGHTS =
      new Weights(
          Map.of(
              "a.weight",
              Tensor.generate(Shape.of(3, 1), i -> i - 0.5),
              "count",
              Tensor.filled(Shape.SCALAR, 7),
              "größe",
              Tensor.filled(Shape.of(70_000), 1)),
          Set.of("count"),
          Map.of("note", "\"quoted\""));

  @TempDir Path directory;

  @Test
  void weightsRoundTrip() throws IOException {
    assertThat(read(serialize(WEIGHTS), directory)).isEqualTo(WEIGHTS);
  }

  @ParameterizedTest
  @CsvSource({"F16, 2, 00c1", "BF16, 2, 20c0", "F64, 8, 00000000000004c0"})
  void otherFloatTypesAreRead(String type, int size, String hex) throws IOException {
    assertThat(read(createFileBytes(type, size, hex), directory).get("x").toArray())
        .containsExactly(-2.5f);
  }

  @Test
  void invalidFilesHaveDescriptiveMessages() throws IOException {
    byte[] serialized = serialize(WEIGHTS);
    assertThatThrownBy(() -> read(Arrays.copyOf(serialized, serialized.length - 1), directory))
        .hasMessageContaining("truncated");
    serialized[serialized.length - 2]++;
    assertThatThrownBy(() -> read(serialized, directory)).hasMessageContaining("checksum");
    assertThatThrownBy(() -> read(new byte[0], directory)).hasMessageContaining("truncated");
    assertThatThrownBy(() -> read("PK a pickled checkpoint".getBytes(UTF_8), directory))
        .hasMessageContaining("not a safetensors file");
    assertThatThrownBy(() -> read(createFileBytes("BOOL", 1, "01"), directory))
        .hasMessageContaining("'BOOL'");
  }

  @Property(tries = 1_000, seed = "5")
  void corruptFileIsRejectedOrYieldsOriginalValues(
      @ForAll @IntRange(max = 200) int position, @ForAll byte value) throws IOException {
    Weights small =
        new Weights(
            Map.of("a", Tensor.of(Shape.of(2), 1, 2), "b", Tensor.of(Shape.of(1, 1), 3)),
            Set.of(),
            Map.of());
    byte[] bytes = serialize(small);
    bytes[position % bytes.length] = value;
    Path scratch = Files.createTempDirectory("safetensors");
    try {
      assertThat(read(bytes, scratch).tensors().values())
          .containsExactlyInAnyOrderElementsOf(small.tensors().values());
    } catch (InvalidInputException rejection) {
      assertThat(rejection).hasMessageMatching("(?s).*model.safetensors.*(corrupt|truncated).*");
    } finally {
      Files.delete(scratch.resolve("model.safetensors"));
      Files.delete(scratch);
    }
  }

  private static byte[] createFileBytes(String type, int size, String hex) {
    byte[] header =
        ("{\"x\":{\"dtype\":\"" + type + "\",\"shape\":[1],\"data_offsets\":[0," + size + "]}}")
            .getBytes(UTF_8);
    return ByteBuffer.allocate(8 + header.length + size)
        .order(ByteOrder.LITTLE_ENDIAN)
        .putLong(header.length)
        .put(header)
        .put(HexFormat.of().parseHex(hex))
        .array();
  }

  private static byte[] serialize(Weights weights) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    Safetensors.write(weights, out);
    return out.toByteArray();
  }

  private static Weights read(byte[] bytes, Path directory) throws IOException {
    return Safetensors.read(Files.write(directory.resolve("model.safetensors"), bytes));
  }
}

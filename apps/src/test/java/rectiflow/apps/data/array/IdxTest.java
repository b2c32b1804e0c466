package rectiflow.apps.data.array;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import rectiflow.apps.IdxFiles;
import rectiflow.apps.io.DecodedDataCache;
import rectiflow.core.InvalidInputException;

class IdxTest {
  @TempDir Path directory;

  @Test
  void rejectsEveryTruncation() throws IOException {
    byte[] uncompressed = IdxFiles.encodeIdx(i -> i * i, 3, 4, 4);
    for (byte[] complete : List.of(uncompressed, IdxFiles.gzip(uncompressed))) {
      for (int length = 0; length < complete.length; length++) {
        Path file = Files.write(directory.resolve("prefix"), Arrays.copyOf(complete, length));
        assertThatThrownBy(() -> Idx.read(file, 3, DecodedDataCache.createIn(directory)))
            .isInstanceOf(InvalidInputException.class)
            .hasMessageContaining("truncated");
      }
    }
  }

  @Test
  void rejectsEveryBitFlipInHeader() throws IOException {
    for (int bit = 0; bit < 16 * Byte.SIZE; bit++) {
      byte[] bytes = IdxFiles.encodeIdx(i -> i, 3, 4, 4);
      bytes[bit / Byte.SIZE] ^= (byte) (1 << bit % Byte.SIZE);
      Path file = Files.write(directory.resolve("corrupt"), bytes);
      assertThatThrownBy(() -> Idx.read(file, 3, DecodedDataCache.createIn(directory)))
          .isInstanceOf(InvalidInputException.class)
          .hasMessageContaining(file.toString());
    }
  }
}

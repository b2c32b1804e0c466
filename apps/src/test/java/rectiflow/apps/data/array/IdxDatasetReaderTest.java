package rectiflow.apps.data.array;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.apps.IdxFiles;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.io.DecodedDataCache;
import rectiflow.core.tensor.Shape;

class IdxDatasetReaderTest {
  @TempDir Path directory;

  @Test
  void readsUnsignedValuesAndSortsClassesNumerically() throws IOException {
    DatasetBundle data =
        IdxDatasetReader.read(
            "", IdxFiles.writeDataset(directory), true, DecodedDataCache.createIn(directory));
    assertThat(data.classNames()).containsExactly("3", "10", "200");
    assertThat(data.train().shape()).isEqualTo(Shape.of(1, 8, 4));
    assertThat(IntStream.range(0, 3).map(data.train()::label)).containsExactly(2, 0, 1);
    float[] pixels = new float[33];
    data.train().read(7, pixels, 1);
    assertThat(pixels).startsWith(0, 224 / 255f).endsWith(1);
    assertThat(data.test().orElseThrow().size()).isEqualTo(4);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "train-images.idx3-ubyte",
        "emnist-letters-train-images-idx3-ubyte.gz",
        "TRAIN-IMAGES-IDX3-UBYTE",
        "images-idx3-ubyte"
      })
  void acceptsFileNameVariantsAndIgnoresHiddenFiles(String name) throws IOException {
    Files.write(directory.resolve(name), IdxFiles.encodeIdx(i -> i, 2, 4, 4));
    Files.writeString(directory.resolve("._" + name), "a resource fork");
    DatasetBundle data =
        IdxDatasetReader.read("", directory, true, DecodedDataCache.createIn(directory));
    assertThat(data.train().size()).isEqualTo(2);
    assertThat(data.classNames()).isEmpty();
    assertThat(data.test()).isEmpty();
  }

  @Test
  void acceptsDecompressedCopyButRejectsSecondDataset() throws IOException {
    Files.write(
        IdxFiles.writeDataset(directory).resolve("train-images.idx3-ubyte"),
        IdxFiles.encodeIdx(i -> i, 12, 8, 4));
    assertThat(
            IdxDatasetReader.read("", directory, true, DecodedDataCache.createIn(directory))
                .train()
                .size())
        .isEqualTo(12);
    Files.write(
        directory.resolve("other-train-images-idx3-ubyte"), IdxFiles.encodeIdx(i -> i, 12, 8, 4));
    assertThatThrownBy(
            () -> IdxDatasetReader.read("", directory, true, DecodedDataCache.createIn(directory)))
        .hasMessageContaining("several files of training images");
  }

  @Test
  void rejectsMismatchedLabelsUnlessUnlabelled() throws IOException {
    Path labels = IdxFiles.writeDataset(directory).resolve("train-labels-idx1-ubyte");
    Files.write(labels, IdxFiles.encodeIdx(i -> 3, 11));
    assertThatThrownBy(
            () -> IdxDatasetReader.read("", directory, true, DecodedDataCache.createIn(directory)))
        .hasMessageContainingAll("12 images", "11 labels");
    Files.delete(labels);
    assertThatThrownBy(
            () -> IdxDatasetReader.read("", directory, true, DecodedDataCache.createIn(directory)))
        .hasMessageContaining("no training labels");
    assertThat(
            IdxDatasetReader.read("", directory, false, DecodedDataCache.createIn(directory))
                .train()
                .classes())
        .isZero();
  }
}

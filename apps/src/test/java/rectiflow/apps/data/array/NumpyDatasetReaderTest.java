package rectiflow.apps.data.array;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LoadingFixture;
import rectiflow.apps.io.AtomicFile;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** NumPy wrote the files, most of them from the pixels {@code arange(120).reshape(2, 3, 4, 5)}. */
class NumpyDatasetReaderTest extends LoadingFixture {
  private static final float[] PIXELS = Tensor.generate(Shape.of(120), i -> i / 255.0).toArray();

  private static Path getResource(String name) {
    return RESOURCES.resolve("npy").resolve(name);
  }

  private Path writeArray(String name, Tensor array) throws IOException {
    AtomicFile.write(directory.resolve(name), out -> Npy.write(array, out));
    return directory.resolve(name);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "last-uint8.npy",
        "last-fortran-big-uint32.npy",
        "centred.npy",
        "keras.npz",
        "text-labels.npz",
        "one-hot.npz"
      })
  void everyLayoutAndScaleDecodesToSamePixels(String name) throws IOException {
    DatasetBundle data = load(getResource(name));
    assertThat(data.train().shape()).isEqualTo(Shape.of(3, 4, 5));
    assertThat(readValues(data)).containsExactly(PIXELS, within(1e-6f));
    assertThat(readValues(load(getResource(name), data.train().shape())))
        .containsExactly(readValues(data));
  }

  @Test
  void readsIntegerStringAndOneHotLabels() throws IOException {
    DatasetBundle keras = load(getResource("keras.npz"));
    assertThat(keras.classNames()).containsExactly("-1", "10");
    assertThat(readClassNames(keras, keras.train())).containsExactly("10", "-1");
    assertThat(readClassNames(keras, keras.test().orElseThrow())).containsExactly("-1");
    DatasetBundle text = load(getResource("text-labels.npz"));
    assertThat(readClassNames(text, text.train())).containsExactly("猫", "dog");
    assertThat(text.warnings()).contains("Skipped the arrays ids");
    DatasetBundle named = load(getResource("one-hot.npz"));
    assertThat(readClassNames(named, named.train())).containsExactly("c", "a");
  }

  @Test
  void readsBooleansAsGreyImagesAndRejectsObjectArrays() throws IOException {
    DatasetBundle data = load(getResource("bool.npy"));
    assertThat(data.train().shape()).isEqualTo(Shape.of(1, 2, 2));
    assertThat(readValues(data)).containsExactly(1, 0, 0, 1);
    assertRejected(getResource("objects.npz"), "objects.npz", "array 'y'", "object array");
  }

  @Test
  void rejectsAmbiguousArraysUnlessFileNameGivesLayout() throws IOException {
    Tensor cube = Tensor.generate(Shape.of(1, 6, 6, 6), i -> i / 300.0);
    assertRejected(writeArray("cube.npy", cube), "nchw or nhwc");
    assertThat(readValues(load(writeArray("cube-NHWC.npy", cube))))
        .containsExactly(cube.permute(0, 3, 1, 2).toArray());
    assertThat(
            load(writeArray("bands.npy", Tensor.filled(Shape.of(2, 8, 8, 13), 0.5f)))
                .train()
                .shape())
        .isEqualTo(Shape.of(13, 8, 8));
    assertRejected(
        writeArray("one.npy", Tensor.filled(Shape.of(8, 8, 3), 0.5f)), "one colour image");
    assertRejected(writeArray("field.npy", Tensor.filled(Shape.of(2, 8, 8), 7.5f)), "0 to 1");
    assertRejected(writeArray("nan.npy", Tensor.filled(Shape.of(2, 8), Float.NaN)), "NaN");
  }
}

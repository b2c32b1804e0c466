package rectiflow.apps.data.image;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LoadingFixture;
import rectiflow.apps.data.array.Npy;
import rectiflow.apps.io.AtomicFile;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

class DatasetResizerTest extends LoadingFixture {

  @Test
  void resizesArraysAndConvertsThemToGrey() throws IOException {
    Tensor red = Tensor.generate(Shape.of(1, 3, 8, 8), i -> i < 64 ? 1 : 0);
    Path file = directory.resolve("red.npy");
    AtomicFile.write(file, out -> Npy.write(red, out));
    DatasetBundle data = load(file, Shape.of(1, 2, 1));
    assertThat(readValues(data)).containsExactly(new float[] {0.299f, 0.299f}, within(1e-6f));
  }
}

package rectiflow.apps.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.awt.image.BufferedImage;
import java.io.IOException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.apps.ImageFiles;
import rectiflow.apps.data.array.Npy;
import rectiflow.apps.io.AtomicFile;
import rectiflow.apps.plot.ImageGrid;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.Budget;
import rectiflow.flows.Flow;
import rectiflow.flows.data.Dataset;
import rectiflow.nn.model.UNet;
import rectiflow.nn.weights.Safetensors;
import rectiflow.nn.weights.Weights;

class ImageCommandsTest extends CommandFixture {
  private static final String TINY = " --model mlp --width 8 --steps 5 --threads 1 --no-report";

  @BeforeEach
  void train() throws IOException {
    ImageFiles.write(directory.resolve("data/cat/a.png"), 4, 6, (y, x) -> 0x336699);
    ImageFiles.write(directory.resolve("data/dog/b.jpg"), 40, 50, (y, x) -> 0xffffff);
    ImageFiles.write(directory.resolve("mask.png"), 8, 12, (y, x) -> y < 4 ? 0 : 0xffffff);
    assertThat(runSuccessfully("train --data $/data --size 4x6 --out $/run" + TINY).err())
        .contains("3x4x6", "Resized 1 image");
  }

  @Test
  void inpaintingPreservesBlackMaskPixelsAndVariesOthers() throws IOException {
    String command = "sample $/run --image $/data/cat/a.png --mask $/mask.png --steps 3";
    runSuccessfully(command + " --count 2 --out $/x.npy");
    Tensor red = Npy.read(directory.resolve("x.npy")).slice(1, 0, 1);
    assertThat(red.slice(2, 0, 2).toArray()).containsOnly(0.2f);
    assertThat(red.slice(2, 2, 2).toArray()).doesNotHaveDuplicates();
    runSuccessfully(command + " --class dog --guidance 2 --out $/x.gif");
    assertThat(countFrames("x.gif")).isEqualTo(4);
    assertRejected(command + " --out $/mask.png", "overwritten");
    assertRejected(command + " --out $/data/cat/a.png", "overwritten");
    assertRejected(command + " --out $/data/cat/new.png", "would join the images");
    assertRejected("sample $/run --out $/data/new/images", "would join the images");
    assertRejected(command + " --guidance 2", "--class");
    assertRejected("sample $/run --image $/mask.png", "both");
  }

  @Test
  void interpolationEndsAtTheTwoImages() throws IOException {
    String command = "sample $/run --interpolate $/data/cat/a.png $/data/dog/b.jpg --count 3";
    runSuccessfully(command + " --out $/x.npy");
    Tensor interpolated = Npy.read(directory.resolve("x.npy"));
    assertThat(interpolated.get(0)).isCloseTo(0.2f, within(0.01f));
    assertThat(interpolated.get(2 * 72)).isCloseTo(1, within(0.01f));
    runSuccessfully(command + " --out $/x.gif");
    assertThat(countFrames("x.gif")).isEqualTo(3);
    assertRejected(command + " --out $/data/cat/a.png", "overwritten");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void commandAndLibraryDefaultsMatch(int channels) throws IOException {
    Tensor images = Tensor.generate(Shape.of(40, channels, 4, 4), i -> i % 7 / 6.0);
    AtomicFile.write(directory.resolve("x.npy"), out -> Npy.write(images, out));
    runSuccessfully(
        "train --data $/x.npy --out $/plain --steps 3 --threads 1 --backend cpu --no-report");
    Weights stored = Safetensors.read(directory.resolve("plain/model.safetensors"));
    try (Backend backend = Backends.open("cpu", 1)) {
      Flow flow =
          Flow.training(UNet.of(images.shape().dropBatchAxis(), 0))
              .fit(Dataset.of(images), Budget.steps(3), backend);
      assertThat(flow.weights().tensors())
          .allSatisfy(
              (name, tensor) -> assertThat(stored.get(name).toArray()).isEqualTo(tensor.toArray()));
    }
  }

  @Test
  void firstOrderSolverDefaultsToMoreStepsThanMidpoint() throws IOException {
    runSuccessfully("sample $/run --count 2 --solver euler --out $/default.npy");
    runSuccessfully("sample $/run --count 2 --solver euler --steps 50 --out $/fifty.npy");
    assertThat(directory.resolve("default.npy"))
        .hasSameBinaryContentAs(directory.resolve("fifty.npy"));
  }

  @Test
  void otherChannelCountsAreRenderedAsTiles() throws IOException {
    AtomicFile.write(
        directory.resolve("x.npy"),
        out -> Npy.write(Tensor.filled(Shape.of(2, 5, 4, 4), 0.5f), out));
    runSuccessfully("train --data $/x.npy --out $/five" + TINY);
    runSuccessfully("sample $/five --count 1 --steps 1 --out $/each");
    assertThat(readImage("each/000000.png").getWidth()).isEqualTo(12);
    BufferedImage tiles =
        ImageGrid.SINGLE.render(Tensor.generate(Shape.of(1, 5, 1, 1), i -> (i + 1) / 255.0));
    assertThat(tiles.getRaster().getPixels(0, 0, 3, 2, new int[6]))
        .containsExactly(1, 2, 3, 4, 5, 0);
  }
}

package rectiflow.apps.data.image;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.apps.ImageFiles;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LoadingFixture;
import rectiflow.apps.data.array.Npy;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

class ImageFileTest extends LoadingFixture {
  @ParameterizedTest
  @CsvSource({
    "1, 0, 80, , 1 0",
    "2, 0, 60, , 0.33333 0.66667",
    "4, 0, 53, tRNS=0005, 1 0.2",
    "8, 0, 3380, gAMA=000186a0, 0.2 0.50196",
    "16, 0, 00ff8000, , 0.00389 0.50001",
    "16, 2, 00ff8000ffff000100020003, tRNS=000100020003, 0.00389 1 0.50001 1 1 1",
    "8, 4, 00333300, , 0.8 1",
    "8, 6, ff3300ff00000033, , 1 0.8 0.2 0.8 0 0.8",
    "1, 3, 40, PLTE=333333666666, 0.2 0.4",
    "8, 3, 0001, PLTE=ff0000003300 tRNS=33, 1 0 0.8 0.2 0.8 0",
  })
  void readsRawPngSamplesAndCompositesOntoWhite(
      int bitDepth, int colourType, String row, String chunks, String expected) throws IOException {
    Path file =
        Files.write(
            directory.resolve("x.png"),
            ImageFiles.encodePng(
                1,
                2,
                bitDepth,
                colourType,
                row,
                chunks == null ? new String[0] : chunks.split(" ")));
    String[] numbers = expected.split(" ");
    assertThat(readValues(load(file)))
        .containsExactly(
            Tensor.generate(Shape.of(numbers.length), i -> Double.parseDouble(numbers[i]))
                .toArray(),
            within(1e-5f));
  }

  /**
   * Pillow wrote each image, and a .npy file of its decoded pixels (for the photo, after
   * ImageOps.fit).
   */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "grey.jpg",
        "progressive.jpg",
        "cmyk.jpg",
        "ycck.jpg",
        "wrong-profile.jpg",
        "palette.bmp",
        "transparent.gif",
        "photo.png"
      })
  void matchesPillow(String name) throws IOException {
    Tensor expected = Npy.read(RESOURCES.resolve("images/" + name + ".npy"));
    assertThat(readValues(load(RESOURCES.resolve("images/" + name), expected.shape())))
        .containsExactly(
            Tensor.generate(expected.shape(), i -> expected.get(i) / 255).toArray(),
            within(1.1f / 255));
  }

  /**
   * The expected positions of the stored top left (white) and top right (grey) corners, per EXIF.
   */
  @ParameterizedTest
  @CsvSource({
    "1, 0, 1", "2, 1, 0", "3, 3, 2", "4, 2, 3", "5, 0, 2", "6, 1, 3", "7, 3, 1", "8, 2, 0"
  })
  void appliesExifOrientation(int code, int whiteCorner, int greyCorner) throws IOException {
    byte[] jpeg =
        ImageFiles.encode("jpg", 16, 32, (y, x) -> y >= 8 ? 0 : x < 16 ? 0xffffff : 0x808080);
    byte[] exif =
        HexFormat.of()
            .parseHex(
                "ffe10022457869660000"
                    + "4d4d002a00000008"
                    + "0001"
                    + "011200030000000100"
                    + "0"
                    + code
                    + "0000"
                    + "00000000");
    DatasetBundle data =
        load(
            Files.write(
                directory.resolve("x.jpg"),
                ByteBuffer.allocate(jpeg.length + exif.length)
                    .put(jpeg, 0, 20)
                    .put(exif)
                    .put(jpeg, 20, jpeg.length - 20)
                    .array()));
    assertThat(data.train().shape())
        .isEqualTo(code > 4 ? Shape.of(3, 32, 16) : Shape.of(3, 16, 32));
    int width = data.train().shape().dim(2);
    int[] corners = {0, width - 1, 512 - width, 511};
    assertThat(readValues(data)[corners[whiteCorner]]).isCloseTo(1, within(0.02f));
    assertThat(readValues(data)[corners[greyCorner]]).isCloseTo(0.5f, within(0.02f));
  }

  @Test
  void placesGifFrameAtItsOffset() throws IOException {
    // A screen of 3x1, with one black pixel in its middle.
    byte[] gif =
        HexFormat.of()
            .parseHex(
                "474946383961"
                    + "03000100800000"
                    + "000000333333"
                    + "2c010000000100010000"
                    + "0202440100"
                    + "3b");
    assertThat(readValues(load(Files.write(directory.resolve("x.gif"), gif))))
        .containsExactly(new float[] {1, 0, 1});
  }

  @Test
  void checksPixelLimitFromHeader() throws IOException {
    assertRejected(
        Files.write(directory.resolve("x.png"), ImageFiles.encodePng(20_000, 20_000, 8, 0, "00")),
        "x.png",
        "limit of 250,000,000");
  }
}

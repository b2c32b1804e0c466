package rectiflow.apps.plot;

import java.awt.image.BufferedImage;
import java.util.Arrays;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/**
 * Renders N x C x H x W images with values in [0, 1] as a grid. Three channels are RGB; any other
 * number of channels is rendered as grey tiles.
 *
 * @param columns the number of images in a row
 * @param maxZoom the maximum factor by which a small grid is enlarged
 */
public record ImageGrid(int columns, int maxZoom) implements SampleRenderer {
  /** Renders one image at its original size. */
  public static final ImageGrid SINGLE = new ImageGrid(1, 1);

  private static final int TARGET_WIDTH = 640;
  private static final int MAX_CLASS_COLUMNS = 32;
  private static final int MAX_SEQUENCE_COLUMNS = 16;

  /** Returns an approximately square grid, with one class per column where possible. */
  public static ImageGrid of(int imageCount, int classCount) {
    int squareSide = (int) Math.ceil(Math.sqrt(imageCount));
    return new ImageGrid(
        classCount < 2 || classCount > MAX_CLASS_COLUMNS
            ? squareSide
            : Math.min(
                imageCount, classCount * Math.max(1, Math.round((float) squareSide / classCount))),
        4);
  }

  /** Returns a grid for a sequence, in row-major order. */
  public static ImageGrid createSequence(int imageCount) {
    return new ImageGrid(Math.min(imageCount, MAX_SEQUENCE_COLUMNS), 4);
  }

  @Override
  public BufferedImage render(Tensor samples) {
    Tensor images = samples.shape().dim(1) == 3 ? samples : tileChannels(samples);
    int imageCount = images.shape().dim(0);
    int channelCount = images.shape().dim(1);
    int height = images.shape().dim(2);
    int width = images.shape().dim(3);
    int zoom = Math.clamp(TARGET_WIDTH / ((long) columns * width), 1, maxZoom);
    BufferedImage grid =
        new BufferedImage(
            columns * width * zoom,
            Math.ceilDiv(imageCount, columns) * height * zoom,
            channelCount == 1 ? BufferedImage.TYPE_BYTE_GRAY : BufferedImage.TYPE_INT_RGB);
    int[] row = new int[width * zoom];
    for (int plane = 0; plane < imageCount * channelCount; plane++) {
      int image = plane / channelCount;
      for (int y = 0; y < height * zoom; y++) {
        int start = (plane * height + y / zoom) * width;
        Arrays.setAll(row, x -> Math.round(255 * Math.clamp(images.get(start + x / zoom), 0, 1)));
        grid.getRaster()
            .setSamples(
                image % columns * row.length,
                image / columns * height * zoom + y,
                row.length,
                1,
                plane % channelCount,
                row);
      }
    }
    return grid;
  }

  /**
   * Tiles each image's channels into one grey image, in row-major order. Unused tiles are black.
   */
  private static Tensor tileChannels(Tensor images) {
    int channelCount = images.shape().dim(1);
    int height = images.shape().dim(2);
    int width = images.shape().dim(3);
    int tileColumns = (int) Math.ceil(Math.sqrt(channelCount));
    int tileRows = Math.ceilDiv(channelCount, tileColumns);
    return Tensor.build(
        Shape.of(images.shape().dim(0), 1, tileRows * height, tileColumns * width),
        values -> {
          for (int line = 0; line < images.shape().size() / width; line++) {
            int image = line / height / channelCount;
            int channel = line / height % channelCount;
            int y = (image * tileRows + channel / tileColumns) * height + line % height;
            images.copyTo(
                line * width, values, (y * tileColumns + channel % tileColumns) * width, width);
          }
        });
  }
}

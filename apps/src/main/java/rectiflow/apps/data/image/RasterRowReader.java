package rectiflow.apps.data.image;

import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.awt.image.IndexColorModel;
import java.awt.image.Raster;
import java.util.stream.IntStream;
import rectiflow.core.tensor.Shape;

/**
 * Reads a decoded image as grey or RGB, composited onto white. It reads raw samples, because Java's
 * conversions would apply gamma to grey and truncate 16 bits to 8.
 */
final class RasterRowReader implements Resampler.RowReader {
  private final Raster raster;
  private final ColorModel model;
  private final int transparentGrey;
  private final int[] palette;
  private int[] samples = new int[0];

  /** {@code transparentGrey} is a grey level that is transparent regardless of alpha, or -1. */
  RasterRowReader(BufferedImage image, int transparentGrey) {
    raster = image.getRaster();
    model = image.getColorModel();
    this.transparentGrey = transparentGrey;
    palette =
        model instanceof IndexColorModel
            ? IntStream.range(0, 256).map(model::getRGB).toArray()
            : new int[0];
  }

  /** Returns 1 for a grey image, including one with a grey palette, and otherwise 3. */
  static int countChannels(ColorModel model) {
    boolean isGrey =
        model instanceof IndexColorModel indexed
            ? IntStream.range(0, indexed.getMapSize())
                .allMatch(i ->
                    indexed.getRed(i) == indexed.getGreen(i)
                        && indexed.getGreen(i) == indexed.getBlue(i))
            : model.getNumColorComponents() == 1;
    return isGrey ? 1 : 3;
  }

  Shape getShape() {
    return Shape.of(countChannels(model), raster.getHeight(), raster.getWidth());
  }

  @Override
  public void read(int y, int left, float[][] channels) {
    int width = channels[0].length;
    if (samples.length == 0) {
      samples = new int[width * raster.getNumBands()];
    }
    raster.getPixels(left, y, width, 1, samples);
    for (int channel = 0; channel < channels.length; channel++) {
      if (palette.length > 0) {
        readPaletteRow(channel, channels[channel]);
      } else {
        readSampleRow(channel, channels[channel]);
      }
    }
  }

  private void readPaletteRow(int channel, float[] row) {
    for (int x = 0; x < row.length; x++) {
      int colour = palette[samples[x]];
      row[x] =
          compositeOnWhite(((colour >> (16 - 8 * channel)) & 0xff) / 255f, (colour >>> 24) / 255f);
    }
  }

  private void readSampleRow(int channel, float[] row) {
    int bandCount = raster.getNumBands();
    float scale = getSampleScale(channel);
    for (int x = 0; x < row.length; x++) {
      row[x] = samples[x * bandCount + channel] * scale;
    }
    boolean isCmyk = model.getColorSpace().getType() == ColorSpace.TYPE_CMYK;
    if (isCmyk || model.hasAlpha()) {
      float lastBandScale = getSampleScale(bandCount - 1);
      for (int x = 0; x < row.length; x++) {
        float blackOrAlpha = samples[x * bandCount + bandCount - 1] * lastBandScale;
        row[x] =
            isCmyk
                ? (1 - row[x]) * (1 - blackOrAlpha)
                : samples[x * bandCount] == transparentGrey
                    ? 1
                    : compositeOnWhite(row[x], blackOrAlpha);
      }
    }
  }

  private float getSampleScale(int band) {
    return 1f / (float) ((1L << model.getComponentSize(band)) - 1);
  }

  private static float compositeOnWhite(float value, float alpha) {
    return value * alpha + (1 - alpha);
  }
}

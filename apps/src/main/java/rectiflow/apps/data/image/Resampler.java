package rectiflow.apps.data.image;

import java.util.Arrays;
import java.util.stream.IntStream;
import rectiflow.core.tensor.Shape;

/**
 * Centre-crops an image to the target aspect ratio and resizes it with an antialiased bicubic
 * filter. It streams rows, so a large image is never held as floats.
 */
final class Resampler {
  /** The luma coefficients of red, green and blue in ITU-R BT.601. */
  private static final float[] LUMA = {0.299f, 0.587f, 0.114f};

  /** A source of image rows, with values from 0 to 1. */
  @FunctionalInterface
  interface RowReader {
    /** Fills {@code channels} with row {@code y}, starting at column {@code left}. */
    void read(int y, int left, float[][] channels);
  }

  private Resampler() {}

  /** Returns the resized image, channels first, converting between grey and RGB if necessary. */
  static float[] resize(RowReader image, Shape from, Shape to) {
    double scale = Math.min((double) from.dim(1) / to.dim(1), (double) from.dim(2) / to.dim(2));
    Taps[] verticalTaps = Taps.createForAxis(from.dim(1), to.dim(1), scale);
    Taps[] horizontalTaps = Taps.createForAxis(from.dim(2), to.dim(2), scale);
    int left = horizontalTaps[0].start;
    int width = horizontalTaps[horizontalTaps.length - 1].getEnd() - left;
    float[][] row = new float[from.dim(0)][width];
    float[][][] sums = new float[verticalTaps.length][from.dim(0)][width];
    int firstActiveRow = 0;
    for (int y = verticalTaps[0].start; y < verticalTaps[verticalTaps.length - 1].getEnd(); y++) {
      image.read(y, left, row);
      while (verticalTaps[firstActiveRow].getEnd() <= y) {
        firstActiveRow++;
      }
      for (int target = firstActiveRow;
          target < verticalTaps.length && verticalTaps[target].start <= y;
          target++) {
        for (int channel = 0; channel < row.length; channel++) {
          addScaled(
              row[channel],
              verticalTaps[target].weights[y - verticalTaps[target].start],
              sums[target][channel]);
        }
      }
    }
    float[] values = new float[to.size()];
    int outputIndex = 0;
    for (int channel = 0; channel < to.dim(0); channel++) {
      for (float[][] channels : sums) {
        float[] line =
            channels.length > to.dim(0) ? toGrey(channels) : channels[channel % channels.length];
        for (Taps taps : horizontalTaps) {
          values[outputIndex++] = taps.computeWeightedSum(line, left);
        }
      }
    }
    return values;
  }

  private static float[] toGrey(float[][] colours) {
    float[] grey = new float[colours[0].length];
    for (int channel = 0; channel < LUMA.length; channel++) {
      addScaled(colours[channel], LUMA[channel], grey);
    }
    return grey;
  }

  private static void addScaled(float[] values, float weight, float[] sums) {
    for (int i = 0; i < sums.length; i++) {
      sums[i] += weight * values[i];
    }
  }

  /** The filter taps of one output pixel along one axis. */
  private static final class Taps {
    final int start;
    final float[] weights;

    private Taps(double centre, double filterScale, int size) {
      start = (int) Math.max(0, centre - 2 * filterScale + 0.5);
      double[] unnormalized =
          IntStream.range(start, (int) Math.min(size, centre + 2 * filterScale + 0.5))
              .mapToDouble(i -> evaluateCubic(Math.abs(i + 0.5 - centre) / filterScale))
              .toArray();
      double total = Arrays.stream(unnormalized).sum();
      weights = new float[unnormalized.length];
      for (int i = 0; i < unnormalized.length; i++) {
        weights[i] = (float) (unnormalized[i] / total);
      }
    }

    static Taps[] createForAxis(int from, int to, double scale) {
      return IntStream.range(0, to)
          .mapToObj(
              i -> new Taps(from / 2.0 + (i + 0.5 - to / 2.0) * scale, Math.max(1, scale), from))
          .toArray(Taps[]::new);
    }

    /** The Catmull-Rom kernel. */
    private static double evaluateCubic(double x) {
      return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
    }

    int getEnd() {
      return start + weights.length;
    }

    float computeWeightedSum(float[] line, int left) {
      float sum = 0;
      for (int i = 0; i < weights.length; i++) {
        sum += weights[i] * line[start - left + i];
      }
      return sum;
    }
  }
}

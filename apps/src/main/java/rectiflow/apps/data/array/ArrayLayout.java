package rectiflow.apps.data.array;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;
import rectiflow.apps.data.BufferDataset;
import rectiflow.apps.io.TypedBuffer;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.schema.TableSchema;
import rectiflow.nn.weights.DType;

/**
 * The axis order and value range with which an array is read as examples. It is inferred from the
 * training array and applied to the test array.
 */
record ArrayLayout(Shape shape, boolean isChannelsLast, double blackLevel, double whiteLevel) {
  static final int MAX_COLUMNS = 1_000_000;

  /** Generated samples are not clipped, so pixels may be this far outside [0, 1]. */
  private static final double RANGE_TOLERANCE = 0.75;

  private static final double MAX_OUTLIER_FRACTION = 0.02;

  /**
   * Infers the layout of {@code array}. Errors omit the file name.
   *
   * @param name the array's name, which may contain nchw or nhwc
   * @param expected the expected shape of an example, if known
   */
  static ArrayLayout of(Npy array, String name, Optional<Shape> expected) {
    List<Integer> dims = array.header.dims();
    if (dims.size() > 4) {
      throw new InvalidInputException(
          "it has shape %s, but must be N x D, N x H x W, N x C x H x W or N x H x W x C",
          array.header.formatShape());
    }
    boolean isOneImage =
        expected.filter(shape -> shape.rank() == 3 && isSingleImage(dims, shape)).isPresent();
    long exampleSize = array.getBuffer().count() / array.getRowCount();
    int maxSize = dims.size() > 2 ? BufferDataset.MAX_EXAMPLE_SIZE : MAX_COLUMNS;
    if (exampleSize > maxSize) {
      throw new InvalidInputException(
          "it has %,d values in each example, which exceeds the limit of %,d",
          exampleSize, maxSize);
    }
    ValueStatistics statistics = ValueStatistics.of(array.getBuffer());
    if (isOneImage) {
      return statistics.createLayout(
          expected.orElseThrow(), dims.getFirst() != expected.orElseThrow().dim(0));
    }
    if (dims.size() < 3) {
      return new ArrayLayout(Shape.of((int) exampleSize), false, 0, 1);
    }
    if (dims.size() == 3) {
      if (dims.get(2) == 3
          && dims.get(1) > 4
          && !expected.equals(Optional.of(Shape.of(1, dims.get(1), 3)))) {
        throw new InvalidInputException(
            "its shape %s may be one colour image or many narrow grey ones; add the missing axis, or reshape it to N x D",
            array.header.formatShape());
      }
      return statistics.createLayout(Shape.of(1, dims.get(1), dims.get(2)), false);
    }
    Shape stored = Shape.of(dims.get(1), dims.get(2), dims.get(3));
    boolean channelsLast = isChannelsLast(stored, name.toLowerCase(Locale.ROOT), expected);
    return statistics.createLayout(channelsLast ? stored.permute(2, 0, 1) : stored, channelsLast);
  }

  /** Whether {@code dims} describe one image of {@code shape}, without a batch axis. */
  private static boolean isSingleImage(List<Integer> dims, Shape shape) {
    int channelCount = shape.dim(0);
    return dims.equals(List.of(channelCount, shape.dim(1), shape.dim(2)))
        || dims.equals(List.of(shape.dim(1), shape.dim(2), channelCount))
        || (channelCount == 1 && dims.equals(List.of(shape.dim(1), shape.dim(2))));
  }

  /** Applies heuristics in order of reliability, until one distinguishes NCHW from NHWC. */
  private static boolean isChannelsLast(Shape stored, String name, Optional<Shape> expected) {
    if (name.contains("nchw") != name.contains("nhwc")) {
      return name.contains("nhwc");
    }
    Shape permuted = stored.permute(2, 0, 1);
    List<Predicate<Shape>> heuristics =
        List.of(
            shape -> expected.equals(Optional.of(shape)),
            shape -> shape.dim(0) == 1 || shape.dim(0) == 3,
            shape -> shape.dim(1) == shape.dim(2),
            shape -> shape.dim(0) <= 4);
    for (Predicate<Shape> heuristic : heuristics) {
      if (heuristic.test(stored) != heuristic.test(permuted)) {
        return heuristic.test(permuted);
      }
    }
    if (stored.dim(0) == 1 && stored.dim(2) == 1) {
      return false;
    }
    throw new InvalidInputException(
        "its examples of %s may have their channels first or last; put nchw or nhwc into the file's name",
        stored);
  }

  /** Views {@code array} as a dataset with this layout. */
  Dataset createDataset(Npy array) {
    return new BufferDataset(array.getBuffer(), shape, isChannelsLast, blackLevel, whiteLevel);
  }

  /**
   * Throws unless {@code test} is finite and has the same example shape and kind as {@code train}.
   */
  static void requireSameLayout(Npy train, Npy test) {
    List<Integer> dims = train.header.dims();
    List<Integer> testDims = test.header.dims();
    if (!dims.subList(1, dims.size()).equals(testDims.subList(1, testDims.size()))
        || (train.header.kind() == 'f') != (test.header.kind() == 'f')) {
      throw new InvalidInputException(
          "its training examples are %s of %s, but its test examples %s of %s; save both with the same shape and dtype",
          train.header.formatShape(),
          train.getBuffer().type(),
          test.header.formatShape(),
          test.getBuffer().type());
    }
    ValueStatistics.of(test.getBuffer());
  }

  TableSchema createSchema(boolean hasClasses) {
    return TableSchema.createNumbered(shape, hasClasses);
  }

  List<String> getWarnings() {
    List<String> warnings = new ArrayList<>();
    if (isChannelsLast) {
      warnings.add("Read the last axis as the channels");
    }
    if (blackLevel != 0 || whiteLevel != 1) {
      warnings.add("Read " + (int) blackLevel + " as black and " + (int) whiteLevel + " as white");
    }
    return warnings;
  }

  /** Statistics from one pass over all values. */
  private record ValueStatistics(
      double min, double max, boolean isIntegral, double outlierFraction) {
    static ValueStatistics of(TypedBuffer buffer) {
      double min = Double.POSITIVE_INFINITY;
      double max = Double.NEGATIVE_INFINITY;
      boolean isIntegral = true;
      long outlierCount = 0;
      long count = buffer.count();
      for (long i = 0; i < count; i++) {
        double value = buffer.get(i);
        if (!(Math.abs(value) <= Float.MAX_VALUE)) {
          throw new InvalidInputException(
              "it holds NaN or infinity, or numbers too large for float32");
        }
        if (value < min) {
          min = value;
        }
        if (value > max) {
          max = value;
          if (max > 1 && buffer.type() == DType.U8) {
            // A uint8 value above 1 determines the range, so the scan can stop.
            return new ValueStatistics(0, 255, true, 0);
          }
        }
        isIntegral &= value == Math.rint(value);
        outlierCount += Math.abs(value - 0.5) > 0.5 + RANGE_TOLERANCE ? 1 : 0;
      }
      return new ValueStatistics(min, max, isIntegral, (double) outlierCount / (double) count);
    }

    ArrayLayout createLayout(Shape shape, boolean isChannelsLast) {
      if (isIntegral && min >= 0 && max <= 65_535) {
        return new ArrayLayout(shape, isChannelsLast, 0, max <= 1 ? 1 : max <= 255 ? 255 : 65_535);
      }
      if (min >= -1 && min < -RANGE_TOLERANCE && max <= 1) {
        return new ArrayLayout(shape, isChannelsLast, -1, 1);
      }
      if (outlierFraction > MAX_OUTLIER_FRACTION) {
        throw new InvalidInputException(
            "its pixel values range from %.4g to %.4g, which is not a known scale; rescale them to the range 0 to 1",
            min, max);
      }
      return new ArrayLayout(shape, isChannelsLast, 0, 1);
    }
  }
}

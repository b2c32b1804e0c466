package rectiflow.flows.data;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** An affine map from the data's units to the model's: one for all values, or one for each. */
public final class Normalizer {
  /** Leaves values as they are. */
  public static final Normalizer IDENTITY = of(new double[] {0}, new double[] {1});

  /** Maps pixels from [0, 1] to [-1, 1]. */
  public static final Normalizer CENTERED_PIXELS = of(new double[] {0.5}, new double[] {0.5});

  /** So small that a constant column is denormalized to its constant. */
  private static final double CONSTANT_COLUMN_SCALE = 1e-9;

  @JsonProperty private final double[] means;
  @JsonProperty private final double[] scales;

  private Normalizer(double[] means, double[] scales) {
    this.means = means;
    this.scales = scales;
  }

  /** Maps x to (x - mean) / scale. */
  @JsonCreator
  public static Normalizer of(
      @JsonProperty("means") double[] means, @JsonProperty("scales") double[] scales) {
    if (means.length != scales.length
        || means.length == 0
        || !Arrays.stream(means).allMatch(Double::isFinite)
        || !Arrays.stream(scales).allMatch(scale -> scale > 0 && Double.isFinite(scale))) {
      throw new InvalidInputException(
          "a normalizer needs a finite mean and a positive scale for each column");
    }
    return new Normalizer(means.clone(), scales.clone());
  }

  /** The same, from lists. */
  public static Normalizer of(List<Double> means, List<Double> scales) {
    return of(
        means.stream().mapToDouble(Double::doubleValue).toArray(),
        scales.stream().mapToDouble(Double::doubleValue).toArray());
  }

  /**
   * Standardizes a condition: each column of vectors, and images as a whole. A constant column
   * keeps a scale of 1, since another value at sampling time would otherwise become huge.
   */
  public static Normalizer fit(Dataset conditions) {
    Normalizer columns = standardize(List.of(conditions));
    if (conditions.shape().rank() != 3) {
      return of(
          columns.means,
          Arrays.stream(columns.scales)
              .map(scale -> scale == CONSTANT_COLUMN_SCALE ? 1 : scale)
              .toArray());
    }
    double mean = Arrays.stream(columns.means).average().orElseThrow();
    double scale =
        Math.sqrt(
            IntStream.range(0, columns.means.length)
                .mapToDouble(
                    i -> Math.pow(columns.scales[i], 2) + Math.pow(columns.means[i] - mean, 2))
                .average()
                .orElseThrow());
    return of(new double[] {mean}, new double[] {scale < 2 * CONSTANT_COLUMN_SCALE ? 1 : scale});
  }

  /**
   * Gives each column a mean of 0 and a variance of 1 over equally weighted datasets of one shape.
   * A source and its data share one normalizer, which preserves the distances between them.
   */
  public static Normalizer standardize(List<Dataset> datasets) {
    int size = datasets.getFirst().shape().size();
    double[] means = new double[size];
    double[] squareSums = new double[size];
    float[] example = new float[size];
    double totalWeight = 0;
    for (Dataset dataset : datasets) {
      double weight = 1.0 / dataset.size();
      for (int index = 0; index < dataset.size(); index++) {
        dataset.read(index, example, 0);
        totalWeight += weight;
        for (int i = 0; i < size; i++) {
          double delta = example[i] - means[i];
          means[i] += delta * (weight / totalWeight);
          squareSums[i] += weight * delta * (example[i] - means[i]);
        }
      }
    }
    return of(
        means,
        Arrays.stream(squareSums)
            .map(sum -> sum > 0 ? Math.sqrt(sum / datasets.size()) : CONSTANT_COLUMN_SCALE)
            .toArray());
  }

  /** The value of a column that is mapped to 0. */
  public double getMean(int column) {
    return means[means.length == 1 ? 0 : column];
  }

  /** The distance along a column that is mapped to 1. */
  public double getScale(int column) {
    return scales[scales.length == 1 ? 0 : column];
  }

  /** Whether some column had no variance. */
  public boolean hasConstantColumn() {
    return Arrays.stream(scales).anyMatch(scale -> scale == CONSTANT_COLUMN_SCALE);
  }

  /** Whether it applies to examples of {@code size} values. */
  public boolean supportsSize(int size) {
    return scales.length == 1 || scales.length == size;
  }

  /** Normalizes one example of an array in place. */
  public void normalize(float[] values, int offset, int size) {
    for (int i = 0; i < size; i++) {
      values[offset + i] = (float) ((values[offset + i] - getMean(i)) / getScale(i));
    }
  }

  /** Normalizes stacked examples, and flattens each to a row. */
  public Tensor normalizeRows(Tensor examples) {
    if (!examples.isFinite()) {
      throw new InvalidInputException("the examples hold NaN or infinity");
    }
    int count = examples.shape().dim(0);
    int size = examples.shape().size() / count;
    return Tensor.build(
        Shape.of(count, size),
        values -> {
          examples.copyTo(0, values, 0, values.length);
          IntStream.range(0, count).forEach(row -> normalize(values, row * size, size));
        });
  }

  /** Maps normalized rows back to the data's units. */
  public Tensor denormalizeRows(Tensor rows) {
    int size = rows.shape().dim(1);
    return Tensor.build(
        rows.shape(),
        values -> {
          for (int offset = 0; offset < values.length; offset += size) {
            for (int i = 0; i < size; i++) {
              values[offset + i] = (float) (rows.get(offset + i) * getScale(i) + getMean(i));
            }
          }
        });
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Normalizer normalizer
        && Arrays.equals(means, normalizer.means)
        && Arrays.equals(scales, normalizer.scales);
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.hashCode(means) + Arrays.hashCode(scales);
  }
}

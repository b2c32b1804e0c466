package rectiflow.flows.schema;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import rectiflow.core.tensor.Tensor;

/**
 * The encoding of a table column as values of an example. Component names are stored on disk.
 *
 * @param name the column's name in the header
 * @param kind the column's type
 * @param categories the allowed values; one-hot encoded if they are few, and otherwise binary
 *     encoded
 * @param origin the offset subtracted from numbers to preserve their differences in float32
 * @param decimals the maximum number of decimal places in output
 * @param lowest the minimum to which output is clamped
 * @param highest the maximum to which output is clamped
 */
public record Column(
    String name,
    Kind kind,
    List<String> categories,
    double origin,
    int decimals,
    double lowest,
    double highest) {
  /** Integer columns with at most this range are discrete, such as flags or ratings. */
  private static final int MAX_DISCRETE_RANGE = 12;

  /** A network learns long one-hot vectors poorly, because it must denoise every zero. */
  private static final int MAX_ONE_HOT_WIDTH = 32;

  /** Every integer up to this magnitude is exact in float32. */
  private static final double MAX_EXACT_INTEGER = 1 << 24;

  /** The type of a column. Constant names are stored on disk. */
  public enum Kind {
    NUMBERS,
    CATEGORIES,
    /** Not modelled: identifiers, free text, or no values. */
    BLANK
  }

  /** Returns a numeric column without offset, rounding or clamping. */
  static Column createUnbounded(String name) {
    return new Column(
        name, Kind.NUMBERS, List.of(), 0, Short.MAX_VALUE, -Float.MAX_VALUE, Float.MAX_VALUE);
  }

  /** Returns a column that is not modelled and is empty in output. */
  public static Column createBlank(String name) {
    return new Column(name, Kind.BLANK, List.of(), 0, 0, 0, 0);
  }

  /** Returns a categorical column. */
  public static Column of(String name, List<String> categories) {
    return new Column(name, Kind.CATEGORIES, categories, 0, 0, 0, categories.size() - 1);
  }

  /** Returns a numeric column whose output range follows the {@code observed} values. */
  public static Column of(
      String name, DoubleSummaryStatistics observed, int decimals, double origin) {
    double range = observed.getMax() - observed.getMin();
    boolean isBounded = range == 0 || (decimals == 0 && range <= MAX_DISCRETE_RANGE);
    double lowerBound = observed.getMin() < 0 ? -Float.MAX_VALUE : 0;
    return new Column(
        name,
        Kind.NUMBERS,
        List.of(),
        origin,
        decimals,
        isBounded ? observed.getMin() : lowerBound,
        isBounded ? observed.getMax() : Float.MAX_VALUE);
  }

  /**
   * Returns 0, or the minimum if float32 would lose the differences between {@code observed}
   * values.
   */
  public static double chooseOrigin(DoubleSummaryStatistics observed) {
    double range = observed.getMax() - observed.getMin();
    double magnitude = Math.max(-observed.getMin(), observed.getMax());
    boolean losesPrecision =
        magnitude > MAX_EXACT_INTEGER
            ? magnitude > 4 * range
            : range > 0 && Math.ulp((float) magnitude) > 1e-4 * range;
    return losesPrecision ? observed.getMin() : 0;
  }

  /** Returns the number of values that this column occupies in an example. */
  public int getWidth() {
    if (kind == Kind.NUMBERS) {
      return 1;
    }
    return isBinaryEncoded()
        ? Integer.SIZE - Integer.numberOfLeadingZeros(categories.size() - 1)
        : categories.size();
  }

  private boolean isBinaryEncoded() {
    return categories.size() > MAX_ONE_HOT_WIDTH;
  }

  /** Encodes {@code cell}, a number minus the origin or a category index, at {@code offset}. */
  public void encode(float cell, float[] values, int offset) {
    if (kind == Kind.NUMBERS) {
      values[offset] = cell;
      return;
    }
    int bits = isBinaryEncoded() ? (int) cell : 1 << (int) cell;
    for (int i = 0; i < getWidth(); i++) {
      values[offset + i] = (bits >> i) & 1;
    }
  }

  /** Whether the column has a single value. */
  public boolean isConstant() {
    return lowest == highest;
  }

  /** Whether the column has finitely many values, and therefore no probability density. */
  public boolean isDiscrete() {
    return kind != Kind.BLANK && highest < Float.MAX_VALUE;
  }

  /** Decodes the number or category index at flat index {@code offset} of {@code examples}. */
  public double decodeValue(Tensor examples, int offset) {
    if (kind == Kind.NUMBERS) {
      return origin + examples.get(offset);
    }
    int category = 0;
    if (isBinaryEncoded()) {
      for (int bit = getWidth() - 1; bit >= 0; bit--) {
        int candidate = category | (1 << bit);
        category =
            examples.get(offset + bit) > 0.5 && candidate < categories.size()
                ? candidate
                : category;
      }
      return category;
    }
    for (int i = 1; i < getWidth(); i++) {
      category = examples.get(offset + i) > examples.get(offset + category) ? i : category;
    }
    return category;
  }

  /** Decodes the cell text at flat index {@code offset} of {@code examples}. */
  String decodeText(Tensor examples, int offset) {
    double value = decodeValue(examples, offset);
    return switch (kind) {
      case BLANK -> "";
      case CATEGORIES -> categories.get((int) value);
      case NUMBERS -> {
        BigDecimal number =
            value <= lowest || value >= highest
                ? BigDecimal.valueOf(Math.clamp(value, lowest, highest))
                : new BigDecimal(Float.toString(examples.get(offset)))
                    .add(BigDecimal.valueOf(origin));
        number =
            number
                .setScale(Math.min(decimals, number.scale()), RoundingMode.HALF_EVEN)
                .stripTrailingZeros();
        yield number.scale() < 0 ? number.toPlainString() : number.toString();
      }
    };
  }

  /** Whether both columns decode the same values to the same cells, ignoring output format. */
  boolean hasSameEncoding(Column other) {
    return origin == other.origin && categories.equals(other.categories);
  }

  /** Returns a name for each encoded value. */
  Stream<String> getValueNames() {
    if (isBinaryEncoded()) {
      return IntStream.range(0, getWidth()).mapToObj(bit -> name + " bit " + bit);
    }
    return kind == Kind.NUMBERS
        ? Stream.of(name)
        : categories.stream().map(text -> name + "=" + text);
  }
}

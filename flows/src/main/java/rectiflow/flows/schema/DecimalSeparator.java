package rectiflow.flows.schema;

import java.math.BigDecimal;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Parses numbers with a decimal point or a decimal comma, and optional thousands separators.
 * Constant names are stored on disk.
 */
public enum DecimalSeparator {
  POINT('.', ','),
  COMMA(',', '.');

  /** Longer cells are not measurements, and would be slow to parse. */
  private static final int MAX_NUMBER_LENGTH = 400;

  private static final int MAX_EXPONENT_DIGITS = 3;

  private final char symbol;
  private final Pattern groupedNumber;
  private final Pattern groupSeparator;

  DecimalSeparator(char symbol, char thousands) {
    this.symbol = symbol;
    String groupSeparatorRegex = "[" + thousands + "'’\\h]";
    String fractionRegex = "(?:[" + symbol + "]\\d*+)?";
    groupedNumber =
        Pattern.compile(
            "[-+−]?[1-9]\\d{0,2}(?:" + groupSeparatorRegex + "\\d{3})++" + fractionRegex);
    groupSeparator = Pattern.compile(groupSeparatorRegex);
  }

  /** Returns the name that the CLI uses. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** Whether {@code cell} is a number with either separator. */
  public static boolean isNumber(String cell) {
    return POINT.matches(cell) || COMMA.matches(cell);
  }

  /** Whether {@code cell} is a number with this separator. */
  public boolean matches(String cell) {
    return cell.length() <= MAX_NUMBER_LENGTH
        && (isUngroupedNumber(cell) || groupedNumber.matcher(cell).matches());
  }

  /** Parses {@code cell}, or returns null if it is not a number with this separator. */
  public @Nullable BigDecimal parse(String cell) {
    if (cell.length() > MAX_NUMBER_LENGTH) {
      return null;
    }
    if (isUngroupedNumber(cell)) {
      return new BigDecimal(cell.replace(symbol, '.').replace('−', '-'));
    }
    return groupedNumber.matcher(cell).matches()
        ? parse(groupSeparator.matcher(cell).replaceAll(""))
        : null;
  }

  /**
   * Matches sign, digits, fraction and exponent. A regex would dominate the time to load a table.
   */
  private boolean isUngroupedNumber(String cell) {
    int integerStart = hasCharAt(cell, 0, "-+−") ? 1 : 0;
    int integerEnd = skipDigits(cell, integerStart);
    boolean hasSeparator = integerEnd < cell.length() && cell.charAt(integerEnd) == symbol;
    int end = hasSeparator ? skipDigits(cell, integerEnd + 1) : integerEnd;
    boolean hasDigits = integerEnd > integerStart || end > integerEnd + 1;
    return hasDigits && (end == cell.length() || isExponent(cell, end));
  }

  private static boolean isExponent(String cell, int start) {
    int digitsStart = start + (hasCharAt(cell, start + 1, "-+") ? 2 : 1);
    int digitCount = cell.length() - digitsStart;
    return hasCharAt(cell, start, "eE")
        && digitCount >= 1
        && digitCount <= MAX_EXPONENT_DIGITS
        && skipDigits(cell, digitsStart) == cell.length();
  }

  private static boolean hasCharAt(String cell, int index, String anyOf) {
    return index < cell.length() && anyOf.indexOf(cell.charAt(index)) >= 0;
  }

  private static int skipDigits(String cell, int start) {
    int end = start;
    while (end < cell.length() && cell.charAt(end) >= '0' && cell.charAt(end) <= '9') {
      end++;
    }
    return end;
  }
}

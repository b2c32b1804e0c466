package rectiflow.apps.data.table;

import java.nio.file.Path;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.schema.Column;
import rectiflow.flows.schema.DecimalSeparator;

/** Infers a column's type and decimal separator in a first pass over its cells. */
final class ColumnProfiler {
  private static final Set<String> MISSING =
      Set.of("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?");

  /** Valid category names that denote a missing value in a numeric column. */
  private static final Set<String> MISSING_NUMBER = Set.of("-", "–", "—", ".", "None", "na");

  private static final List<DecimalSeparator> SEPARATORS = List.of(DecimalSeparator.values());

  /** Codes such as postcodes, whose leading zeros a number would lose. */
  private static final Pattern ZERO_PADDED_CODE = Pattern.compile("0\\d+");

  private static final Pattern CURRENCY_OR_PERCENTAGE =
      Pattern.compile("[-+(]?\\p{Sc}\\h?-?[\\d.,\\h]++\\)?|[-+]?[\\d.,\\h]++[%\\p{Sc}]");

  /** With fewer distinct values, a column is categorical even if no value repeats. */
  private static final int MIN_IDENTIFIER_COUNT = 10;

  /** A cell and its line number, for error messages. */
  record Cell(long line, String text) {
    InvalidInputException createError(Path file, String column, String reason) {
      return new InvalidInputException(
          "line %d of %s has %s in column '%s', %s", line, file, quote(text), column, reason);
    }

    static String quote(String text) {
      String abbreviated = text.length() > 40 ? text.substring(0, 40) + "..." : text;
      return "'" + abbreviated.replaceAll("\\p{Cntrl}", " ") + "'";
    }
  }

  private final Path file;
  private final String name;
  private final Map<DecimalSeparator, Cell> firstMismatches = new EnumMap<>(DecimalSeparator.class);
  private final Set<Integer> textHashes = new HashSet<>();
  private long presentCount;
  private long numericCount;
  private boolean hasCodes;
  private @Nullable Cell firstWithSeparator;

  ColumnProfiler(Path file, String name) {
    this.file = file;
    this.name = name;
  }

  static boolean isMissing(String cell) {
    return MISSING.contains(cell);
  }

  static boolean isMissingNumber(String cell) {
    return isMissing(cell) || MISSING_NUMBER.contains(cell);
  }

  void addCell(long line, String cell) {
    if (isMissingNumber(cell)) {
      return;
    }
    presentCount++;
    for (DecimalSeparator separator : SEPARATORS) {
      if (!firstMismatches.containsKey(separator) && !separator.matches(cell)) {
        firstMismatches.put(separator, new Cell(line, cell));
      }
    }
    if (firstWithSeparator == null && (cell.contains(".") || cell.contains(","))) {
      firstWithSeparator = new Cell(line, cell);
    }
    boolean isNumber =
        firstMismatches.size() < SEPARATORS.size() || DecimalSeparator.isNumber(cell);
    boolean isCode = cell.charAt(0) == '0' && ZERO_PADDED_CODE.matcher(cell).matches();
    hasCodes |= isCode;
    if (isNumber || CURRENCY_OR_PERCENTAGE.matcher(cell).matches()) {
      numericCount++;
    }
    if (!isNumber || isCode) {
      textHashes.add(cell.hashCode());
    }
  }

  /**
   * A mostly numeric column is numeric, so that a typo is reported instead of becoming a category.
   */
  Column.Kind inferKind() {
    boolean isCodeColumn = hasCodes && firstWithSeparator == null && firstMismatches.isEmpty();
    if (presentCount > 0 && 2 * numericCount >= presentCount && !isCodeColumn) {
      return Column.Kind.NUMBERS;
    }
    boolean isMostlyUnique =
        textHashes.size() >= MIN_IDENTIFIER_COUNT
            && 2L * textHashes.size() > presentCount - (isCodeColumn ? 0 : numericCount);
    return presentCount == 0 || isMostlyUnique ? Column.Kind.BLANK : Column.Kind.CATEGORIES;
  }

  /** Returns the decimal separator if the column's cells allow only one. */
  Optional<DecimalSeparator> getUnambiguousSeparator() {
    return SEPARATORS.stream()
        .filter(separator -> firstMismatches.size() == 1 && !firstMismatches.containsKey(separator))
        .findFirst();
  }

  /** Returns the decimal separator of a numeric column. {@code allowed} resolves ambiguity. */
  DecimalSeparator inferSeparator(List<DecimalSeparator> allowed, char delimiter) {
    if (firstMismatches.size() == SEPARATORS.size()) {
      throw Collections.max(firstMismatches.values(), Comparator.comparingLong(Cell::line))
          .createError(
              file,
              name,
              "which is not a plain number like the others; correct it, or train with --categories or --drop for that column");
    }
    if (firstWithSeparator == null || getUnambiguousSeparator().isPresent()) {
      return getUnambiguousSeparator().orElse(DecimalSeparator.POINT);
    }
    if (allowed.size() == 1) {
      return allowed.getFirst();
    }
    // In a comma-delimited file, 1.234 conventionally has a decimal point.
    if (delimiter == ',' && !firstWithSeparator.text.contains(",")) {
      return DecimalSeparator.POINT;
    }
    throw firstWithSeparator.createError(
        file,
        name,
        "which may have a decimal or a thousands separator; train with --decimal point or --decimal comma, or save it without thousands separators");
  }
}

package rectiflow.apps.data.table;

import java.math.BigDecimal;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import rectiflow.apps.data.LabelEncoder;
import rectiflow.flows.schema.Column;
import rectiflow.flows.schema.DecimalSeparator;

/** Parses the cells of one column into numbers, and then builds its {@link Column}. */
sealed interface ColumnReader {
  int MAX_CATEGORIES = 10_000;

  boolean isMissing(String cell);

  void add(long line, String cell);

  /** Returns the result. No cell may be added afterwards. */
  Result finish();

  /** A column and, for each row, its value minus the origin, or its category index. */
  record Result(Column column, DoubleStream values) {}

  /** Determines which cells are distinct categories. */
  enum Strictness {
    /** NA is missing, and values that differ only in case or a trailing point are an error. */
    REJECT_VARIANTS,
    /** NA is missing. */
    ALLOW_VARIANTS,
    /** Only an empty cell is missing. */
    LITERAL
  }

  /** Reads numbers, relative to the origin of the {@code expected} column if there is one. */
  final class NumericReader implements ColumnReader {
    private final Path file;
    private final String name;
    private final DecimalSeparator separator;
    private final Optional<Column> expected;
    private final DoubleStream.Builder values = DoubleStream.builder();
    private final DoubleSummaryStatistics statistics = new DoubleSummaryStatistics();
    private int decimals;

    NumericReader(Path file, String name, DecimalSeparator separator, Optional<Column> expected) {
      this.file = file;
      this.name = name;
      this.separator = separator;
      this.expected = expected;
    }

    @Override
    public boolean isMissing(String cell) {
      return ColumnProfiler.isMissingNumber(cell);
    }

    @Override
    public void add(long line, String cell) {
      BigDecimal number = separator.parse(cell);
      double value = number == null ? Double.NaN : number.doubleValue();
      if (number == null || Math.abs(value) > Float.MAX_VALUE) {
        throw new ColumnProfiler.Cell(line, cell)
            .createError(file, name, "which is beyond float32's range; use a larger unit");
      }
      if (number.scale() > decimals) {
        decimals = Math.max(decimals, number.stripTrailingZeros().scale());
      }
      values.add(value);
      statistics.accept(value);
    }

    @Override
    public Result finish() {
      double origin = expected.map(Column::origin).orElse(Column.chooseOrigin(statistics));
      return new Result(
          Column.of(name, statistics, decimals, origin),
          values.build().map(value -> value - origin));
    }
  }

  /**
   * Reads the categories of the {@code expected} column if there is one, or else all that occur.
   */
  final class CategoricalReader implements ColumnReader {
    private final Path file;
    private final String name;
    private final Optional<Column> expected;
    private final Strictness strictness;
    private final Map<String, Integer> indices = new LinkedHashMap<>();
    private final Map<String, String> categoriesByFoldedText = new HashMap<>();
    private final IntStream.Builder values = IntStream.builder();

    CategoricalReader(Path file, String name, Optional<Column> expected, Strictness strictness) {
      this.file = file;
      this.name = name;
      this.expected = expected;
      this.strictness = strictness;
      expected.ifPresent(
          column -> column.categories().forEach(text -> indices.put(text, indices.size())));
    }

    @Override
    public boolean isMissing(String cell) {
      return strictness == Strictness.LITERAL
          ? cell.isEmpty()
          : ColumnProfiler.isMissing(cell) && !indices.containsKey(cell);
    }

    @Override
    public void add(long line, String cell) {
      values.add(
          indices.computeIfAbsent(cell, _ -> addCategory(new ColumnProfiler.Cell(line, cell))));
    }

    private int addCategory(ColumnProfiler.Cell cell) {
      if (expected.isPresent()) {
        throw cell.createError(
            file, name, "which is not among the categories that the model has for it");
      }
      if (indices.size() == MAX_CATEGORIES) {
        throw cell.createError(
            file,
            name,
            "which exceeds the limit of "
                + MAX_CATEGORIES
                + " categories per column; merge rare ones, or use --drop");
      }
      String folded =
          Normalizer.normalize(cell.text(), Normalizer.Form.NFKC)
              .toLowerCase(Locale.ROOT)
              .replaceFirst("[.\\h\\p{Cntrl}]$", "");
      // Single letters are often case-sensitive codes.
      String variant =
          folded.length() > 1 ? categoriesByFoldedText.putIfAbsent(folded, cell.text()) : null;
      if (variant != null && strictness == Strictness.REJECT_VARIANTS) {
        throw cell.createError(
            file,
            name,
            "and an earlier row has "
                + ColumnProfiler.Cell.quote(variant)
                + "; use one spelling, or keep both with --categories");
      }
      return indices.size();
    }

    @Override
    public Result finish() {
      List<String> sorted =
          expected
              .map(Column::categories)
              .orElseGet(() -> new LabelEncoder(indices.keySet()).getClassNames());
      int[] ranks = new int[sorted.size()];
      IntStream.range(0, ranks.length)
          .forEach(rank -> ranks[Objects.requireNonNull(indices.get(sorted.get(rank)))] = rank);
      return new Result(Column.of(name, sorted), values.build().mapToDouble(index -> ranks[index]));
    }
  }
}

package rectiflow.apps.data.table;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import rectiflow.apps.data.CsvOptions;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.table.ColumnReader.Strictness;
import rectiflow.apps.terminal.Plurals;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.schema.Column;
import rectiflow.flows.schema.DecimalSeparator;
import rectiflow.flows.schema.TableSchema;

/** Reads a CSV file in two passes: the first infers column types, and the second parses values. */
final class TableReader {
  private static final long MAX_CELLS = 500_000_000;

  private final CsvSource csv;
  private final Path file;
  private final CsvOptions options;
  private final List<String> warnings = new ArrayList<>();

  /** The index of each column that is not dropped, by name. */
  private final Map<String, Integer> columnIndices = new LinkedHashMap<>();

  /** The matching columns of the expected schema, by their names in this file. */
  private final Map<String, Column> expectedColumns = new LinkedHashMap<>();

  private final Map<String, ColumnProfiler> profilers = new LinkedHashMap<>();
  private final Map<String, ColumnReader> readers = new LinkedHashMap<>();
  private final Map<String, Integer> missingCounts = new LinkedHashMap<>();
  private final IntStream.Builder completeRows = IntStream.builder();
  private int rowCount;

  TableReader(CsvSource csv, CsvOptions options) {
    this.csv = csv;
    this.file = csv.file();
    this.options = options;
  }

  DatasetBundle read(String datasetName) throws IOException {
    if (csv.preambleRowCount() > 0) {
      warnings.add(
          "Skipped " + Plurals.format(csv.preambleRowCount(), "row") + " above the header");
    }
    if (!csv.hasHeader()) {
      warnings.add("The first row is data, so the columns are called x1, x2 and so on");
    }
    findColumns();
    matchExpectedColumns();
    csv.forEachRow(row ->
        profilers.forEach((name, profiler) -> profiler.addCell(row.line(), getCell(row, name))));
    createReaders();
    csv.forEachRow(this::readRow);
    return createBundle(
        datasetName, new TabularDataset.RowIndexMap(completeRows.build().toArray(), rowCount));
  }

  private void findColumns() {
    for (int i = 0; i < csv.names().size(); i++) {
      columnIndices.put(csv.names().get(i), i);
    }
    // A first column without a name is the row index that pandas and R write.
    columnIndices.remove("");
    List<String> requiredNames = new ArrayList<>(options.dropped());
    requiredNames.addAll(options.categorical());
    if (!options.labelMayBeAbsent() && !options.label().isEmpty()) {
      requiredNames.add(options.label());
    }
    for (String name : requiredNames) {
      if (!columnIndices.containsKey(name)) {
        throw new InvalidInputException(
            "%s has no column '%s'; it has %s", file, name, formatList(columnIndices.keySet()));
      }
    }
    options.dropped().forEach(columnIndices::remove);
    getFeatureNames().forEach(name -> profilers.put(name, new ColumnProfiler(file, name)));
  }

  private List<String> getFeatureNames() {
    return columnIndices.keySet().stream().filter(name -> !name.equals(options.label())).toList();
  }

  /** Columns are matched by name, or by position where either table has no names. */
  private void matchExpectedColumns() {
    TableSchema expected = options.expected();
    List<String> features = getFeatureNames();
    if (!expected.getLearnedColumns().isEmpty()
        && profilers.keySet().containsAll(expected.getLearnedNames())) {
      expected.columns().stream()
          .filter(column -> profilers.containsKey(column.name()))
          .forEach(column -> expectedColumns.put(column.name(), column));
      List<String> extraNames =
          features.stream().filter(name -> !expectedColumns.containsKey(name)).toList();
      if (!extraNames.isEmpty()) {
        warnings.add("Skipped columns that the model does not have: " + formatList(extraNames));
        extraNames.forEach(profilers::remove);
      }
    } else if ((!csv.hasHeader() || expected.hasGeneratedNames())
        && features.size() == expected.columns().size()) {
      IntStream.range(0, features.size())
          .forEach(i -> expectedColumns.put(features.get(i), expected.columns().get(i)));
    }
  }

  private List<String> getColumnNames() {
    return List.copyOf(expectedColumns.isEmpty() ? profilers.keySet() : expectedColumns.keySet());
  }

  private Column.Kind getKind(String name) {
    Column expectedColumn = expectedColumns.get(name);
    if (expectedColumn != null) {
      return expectedColumn.kind();
    }
    return options.categorical().contains(name)
        ? Column.Kind.CATEGORIES
        : Objects.requireNonNull(profilers.get(name)).inferKind();
  }

  private void createReaders() {
    List<DecimalSeparator> unambiguous =
        profilers.entrySet().stream()
            .filter(entry -> getKind(entry.getKey()) == Column.Kind.NUMBERS)
            .flatMap(entry -> entry.getValue().getUnambiguousSeparator().stream())
            .distinct()
            .toList();
    List<DecimalSeparator> allowed = unambiguous.size() == 1 ? unambiguous : options.decimal();
    // A single column has no delimiter, so assume the most common one.
    char delimiter = csv.names().size() == 1 ? ',' : csv.separator();
    List<String> blankNames = new ArrayList<>();
    profilers.forEach((name, profiler) -> {
      Optional<Column> expectedColumn = Optional.ofNullable(expectedColumns.get(name));
      switch (getKind(name)) {
        case NUMBERS ->
            readers.put(
                name,
                new ColumnReader.NumericReader(
                    file, name, profiler.inferSeparator(allowed, delimiter), expectedColumn));
        case CATEGORIES ->
            readers.put(
                name,
                new ColumnReader.CategoricalReader(
                    file,
                    name,
                    expectedColumn,
                    options.categorical().contains(name)
                        ? Strictness.LITERAL
                        : Strictness.REJECT_VARIANTS));
        case BLANK -> blankNames.add(name);
      }
    });
    if (readers.isEmpty()) {
      throw new InvalidInputException(
          "%s has no rows with numbers or categories to learn from", file);
    }
    if (!blankNames.isEmpty() && expectedColumns.isEmpty()) {
      warnings.add(
          "Identifiers, free text and empty columns are not learned, and stay empty in samples: "
              + formatList(blankNames));
    }
    if (columnIndices.containsKey(options.label())) {
      // If a model exists, the caller validates class names against it.
      boolean isValidatedLater = options.labelMayBeAbsent() || !expectedColumns.isEmpty();
      readers.put(
          options.label(),
          new ColumnReader.CategoricalReader(
              file,
              options.label(),
              Optional.empty(),
              options.hasLiteralClasses()
                  ? Strictness.LITERAL
                  : isValidatedLater ? Strictness.ALLOW_VARIANTS : Strictness.REJECT_VARIANTS));
    }
  }

  private void readRow(CsvSource.Row row) {
    if ((rowCount + 1L) * readers.size() > MAX_CELLS) {
      throw new InvalidInputException(
          "%s has more than %,d cells; use fewer rows, or save it as .npy", file, MAX_CELLS);
    }
    boolean isComplete = true;
    for (Map.Entry<String, ColumnReader> column : readers.entrySet()) {
      if (column.getValue().isMissing(getCell(row, column.getKey()))) {
        missingCounts.merge(column.getKey(), 1, Integer::sum);
        isComplete = false;
      }
    }
    if (isComplete) {
      readers.forEach((name, reader) -> reader.add(row.line(), getCell(row, name)));
      completeRows.add(rowCount);
    }
    rowCount++;
  }

  private String getCell(CsvSource.Row row, String name) {
    return row.getCell(Objects.requireNonNull(columnIndices.get(name)));
  }

  private DatasetBundle createBundle(String datasetName, TabularDataset.RowIndexMap rowMap) {
    reportMissingCells(rowMap.rows().length);
    ColumnReader classReader = readers.remove(options.label());
    List<Column> columns = new ArrayList<>();
    int stride = readers.size();
    float[] cells = new float[rowCount * stride];
    for (String name : getColumnNames()) {
      int offset = stride - readers.size();
      ColumnReader reader = readers.remove(name);
      if (reader == null) {
        columns.add(Column.createBlank(name));
      } else {
        ColumnReader.Result result = reader.finish();
        columns.add(result.column());
        double[] values = result.values().toArray();
        for (int i = 0; i < values.length; i++) {
          cells[rowMap.rows()[i] * stride + offset] = (float) values[i];
        }
      }
    }
    TableSchema schema =
        new TableSchema(
            List.copyOf(columns), "", 0, options.decimal(), options.hasLiteralClasses());
    int[] labels = new int[rowCount];
    List<String> classNames = List.of();
    if (classReader != null) {
      ColumnReader.Result result = classReader.finish();
      classNames = result.column().categories();
      double[] values = result.values().toArray();
      IntStream.range(0, values.length).forEach(i -> labels[rowMap.rows()[i]] = (int) values[i]);
      int labelIndex =
          (int)
              columnIndices.keySet().stream()
                  .takeWhile(name -> !name.equals(options.label()))
                  .filter(profilers::containsKey)
                  .count();
      schema =
          new TableSchema(
              schema.columns(),
              options.label(),
              labelIndex,
              options.decimal(),
              options.hasLiteralClasses());
    }
    TabularDataset examples =
        new TabularDataset(schema.getLearnedColumns(), cells, labels, classNames.size(), rowMap);

    return new DatasetBundle(
        datasetName, examples, Optional.empty(), classNames, schema, List.copyOf(warnings));
  }

  private void reportMissingCells(int completeCount) {
    String summary =
        formatList(
            missingCounts.entrySet().stream()
                .sorted(Map.Entry.<String, Integer>comparingByValue().reversed())
                .map(column ->
                    String.format(Locale.ROOT, "%,d in %s", column.getValue(), column.getKey()))
                .toList());
    if (rowCount == 0) {
      throw new InvalidInputException("%s has no rows below its header", file);
    }
    if (completeCount == 0) {
      throw new InvalidInputException(
          "every row of %s has missing cells (%s); fill them in, or train with --drop",
          file, summary);
    }
    if (completeCount < rowCount) {
      warnings.add(
          String.format(
              Locale.ROOT,
              "Skipped %,d of %s with missing cells: %s",
              rowCount - completeCount,
              Plurals.format(rowCount, "row"),
              summary));
    }
  }

  private static String formatList(Collection<String> names) {
    int maxCount = 12;
    return names.stream()
        .limit(maxCount)
        .collect(Collectors.joining(", ", "", names.size() > maxCount ? ", ..." : ""));
  }
}

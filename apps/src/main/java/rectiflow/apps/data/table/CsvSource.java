package rectiflow.apps.data.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.schema.DecimalSeparator;
import rectiflow.flows.schema.TableSchema;

/**
 * A CSV file with its detected dialect and header.
 *
 * @param separator the cell delimiter
 * @param names each column's name; "" for a row index or an empty column
 * @param hasHeader whether {@code names} come from the file rather than being generated
 * @param preambleRowCount the number of rows before the header
 */
record CsvSource(
    Path file, char separator, List<String> names, boolean hasHeader, int preambleRowCount) {
  static final int MAX_COLUMNS = 10_000;

  /** Commas come last, since they also occur within numbers. */
  private static final String SEPARATORS = "\t;|,";

  /** Excel's "Unicode Text" and Windows PowerShell write UTF-16. */
  private static final ByteOrderMark[] BYTE_ORDER_MARKS = {
    ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE
  };

  /** The number of rows from which the dialect is detected. */
  private static final int SAMPLE_ROW_COUNT = 100;

  /** A non-empty row, and the number of the line on which it ends. */
  record Row(long line, List<String> cells) {
    String getCell(int column) {
      return column < cells.size() ? cells.get(column) : "";
    }

    long countNonEmpty() {
      return cells.stream().filter(cell -> !cell.isEmpty()).count();
    }

    boolean hasNumber() {
      return cells.stream().anyMatch(DecimalSeparator::isNumber);
    }
  }

  /** The first rows parsed with one separator. {@code width} is their most frequent cell count. */
  private record CsvSample(char separator, List<Row> rows, int width, long matchingRowCount) {
    static CsvSample of(Path file, char separator) throws IOException {
      List<Row> rows = new ArrayList<>();
      // Parse leniently, because a wrong separator makes valid quotes look misplaced.
      parseRows(
          file,
          createFormat(separator).setTrailingData(true).setLenientEof(true).get(),
          SAMPLE_ROW_COUNT,
          rows::add);
      Map.Entry<Integer, Long> mostFrequent =
          rows.stream()
              .collect(Collectors.groupingBy(row -> row.cells.size(), Collectors.counting()))
              .entrySet()
              .stream()
              .max(
                  Map.Entry.<Integer, Long>comparingByValue()
                      .thenComparing(Map.Entry.comparingByKey()))
              .orElseThrow(() -> new InvalidInputException("%s is empty", file));
      return new CsvSample(separator, rows, mostFrequent.getKey(), mostFrequent.getValue());
    }

    /** A single name above numbers with decimal commas is one column, not a title above two. */
    boolean isMultiColumn() {
      return width > 1
          && !(separator == ','
              && rows.getFirst().cells.size() == 1
              && rows.stream()
                  .skip(1)
                  .allMatch(row -> DecimalSeparator.COMMA.matches(String.join(",", row.cells))));
    }

    /** Returns the index of the first row that fills every used column, ignoring a row index. */
    int findFirstFullRow() {
      int[] usedColumns =
          IntStream.range(1, width)
              .filter(column -> rows.stream().anyMatch(row -> !row.getCell(column).isEmpty()))
              .toArray();
      return IntStream.range(0, rows.size())
          .filter(i ->
              Arrays.stream(usedColumns).noneMatch(column -> rows.get(i).getCell(column).isEmpty()))
          .findFirst()
          .orElse(0);
    }

    /** Counts the rows before the header, such as a title, export details or column groups. */
    int countPreambleRows() {
      int rowIndex = findFirstFullRow();
      if (rowIndex == 0 || !isHeader(rowIndex)) {
        return 0;
      }
      Row header = rows.get(rowIndex);
      Row above = rows.get(rowIndex - 1);
      // A header with a missing name must not be skipped in favour of the first data row.
      boolean isSeparated =
          above.line < header.line - 1 || above.countNonEmpty() < header.countNonEmpty() - 1;
      boolean isPlausible =
          header.hasNumber()
              ? isSeparated
                  && rows.stream()
                      .limit(rowIndex)
                      .allMatch(row -> 2 * row.countNonEmpty() <= header.countNonEmpty())
              : isSeparated || above.countNonEmpty() == 1;
      return isPlausible ? rowIndex : 0;
    }

    /**
     * A header has text that does not recur in its column, or is pandas's default 0, 1, 2 and so
     * on.
     */
    boolean isHeader(int rowIndex) {
      List<String> cells = rows.get(rowIndex).cells;
      int indexColumnCount = cells.getFirst().isEmpty() ? 1 : 0;
      List<Row> below = rows.subList(rowIndex + 1, rows.size());
      return !rows.get(rowIndex).hasNumber()
          || IntStream.range(indexColumnCount, cells.size())
              .allMatch(i -> cells.get(i).equals(Integer.toString(i - indexColumnCount)))
          || IntStream.range(0, cells.size())
              .filter(i ->
                  !DecimalSeparator.isNumber(cells.get(i))
                      && !ColumnProfiler.isMissingNumber(cells.get(i)))
              .anyMatch(i -> below.stream().noneMatch(row -> row.getCell(i).equals(cells.get(i))));
    }
  }

  /** Detects the separator that gives the most rows of equal width, and then the header. */
  static CsvSource of(Path file) throws IOException {
    CsvSample sample = CsvSample.of(file, SEPARATORS.charAt(0));
    for (char separator : SEPARATORS.substring(1).toCharArray()) {
      CsvSample candidate = CsvSample.of(file, separator);
      sample =
          candidate.isMultiColumn()
                  && (!sample.isMultiColumn()
                      || candidate.matchingRowCount > sample.matchingRowCount)
              ? candidate
              : sample;
    }
    int preambleRowCount = sample.countPreambleRows();
    Row firstRow = sample.rows.get(preambleRowCount);
    if (firstRow.cells.size() > MAX_COLUMNS) {
      throw new InvalidInputException(
          "%s has %,d columns, and a table may have %,d; save it as .npy",
          file, firstRow.cells.size(), MAX_COLUMNS);
    }
    if (firstRow.cells.equals(List.of("0"))) {
      throw new InvalidInputException(
          "the 0 that starts %s may be a value or pandas's header; give the column a name", file);
    }
    boolean hasHeader = sample.isHeader(preambleRowCount);
    List<String> names =
        hasHeader ? firstRow.cells : TableSchema.createNumbered(firstRow.cells.size()).getNames();
    Set<String> seen = new HashSet<>();
    for (String name : names) {
      if (!name.isEmpty() && !seen.add(name)) {
        throw new InvalidInputException(
            "line %d of %s has '%s' twice; column names must be unique", firstRow.line, file, name);
      }
    }
    return new CsvSource(file, sample.separator, names, hasHeader, preambleRowCount);
  }

  /** Visits the rows below the header. */
  void forEachRow(Consumer<Row> visitor) throws IOException {
    int minCellCount =
        IntStream.range(0, names.size()).filter(i -> !names.get(i).isEmpty()).max().orElse(0) + 1;
    AtomicLong rowCount = new AtomicLong();
    parseRows(
        file,
        createFormat(separator).get(),
        Long.MAX_VALUE,
        row -> {
          if (rowCount.incrementAndGet() > preambleRowCount + (hasHeader ? 1 : 0)) {
            requireMatchesHeader(row, minCellCount);
            visitor.accept(row);
          }
        });
  }

  private void requireMatchesHeader(Row row, int minCellCount) {
    boolean isValid = row.cells.size() >= minCellCount;
    for (int i = 1; i < row.cells.size(); i++) {
      isValid &= row.cells.get(i).isEmpty() || (i < names.size() && !names.get(i).isEmpty());
    }
    if (!isValid) {
      throw new InvalidInputException(
          "line %d of %s has %d cells, but its header names %d; give every column a name, quote cells that hold the separator, and remove comments between the rows",
          row.line, file, row.cells.size(), names.stream().filter(name -> !name.isEmpty()).count());
    }
  }

  private static CSVFormat.Builder createFormat(char separator) {
    return CSVFormat.DEFAULT.builder().setDelimiter(separator).setIgnoreSurroundingSpaces(true);
  }

  private static Charset detectCharset(BOMInputStream in) throws IOException {
    return in.hasBOM() ? Charset.forName(in.getBOMCharsetName()) : UTF_8;
  }

  private static void parseRows(Path file, CSVFormat format, long maxRows, Consumer<Row> visitor)
      throws IOException {
    try (BOMInputStream in =
            BOMInputStream.builder().setPath(file).setByteOrderMarks(BYTE_ORDER_MARKS).get();
        CSVParser parser =
            format.parse(new InputStreamReader(in, detectCharset(in).newDecoder()))) {
      long remaining = maxRows;
      for (Iterator<CSVRecord> records = parser.iterator(); remaining > 0 && records.hasNext(); ) {
        String[] cells = records.next().values();
        Arrays.setAll(
            cells,
            i ->
                FormulaEscaper.unescape(
                    Normalizer.normalize(cells[i].strip(), Normalizer.Form.NFC)));
        if (!Arrays.stream(cells).allMatch(String::isEmpty)) {
          visitor.accept(new Row(parser.getCurrentLineNumber(), Arrays.asList(cells)));
          remaining--;
        }
      }
    } catch (UncheckedIOException malformed) {
      IOException cause = Objects.requireNonNull(malformed.getCause());
      throw cause instanceof CharacterCodingException
          ? new InvalidInputException("%s is not UTF-8 text; save it as 'CSV UTF-8'", file)
          : new InvalidInputException(
              "cannot read %s: %s; check its quotes", file, String.valueOf(cause.getMessage()));
    }
  }
}

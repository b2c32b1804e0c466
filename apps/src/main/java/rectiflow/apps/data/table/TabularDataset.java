package rectiflow.apps.data.table;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.terminal.Plurals;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.schema.Column;

/** The complete rows of a table. A category is stored as its index and encoded when it is read. */
public final class TabularDataset implements Dataset {
  private final List<Column> columns;
  private final Shape shape;
  private final float[] cells;
  private final int[] labels;
  private final int classCount;
  private final RowIndexMap rowMap;

  /**
   * Maps examples to the table rows that they came from.
   *
   * @param rows the zero-based row index of each example, not counting empty rows
   * @param total the number of rows, including incomplete ones
   */
  @SuppressWarnings("ArrayRecordComponent") // Never modified; may have millions of entries.
  public record RowIndexMap(int[] rows, int total) {
    /** Returns the map of {@code examples}, which is the identity unless they come from a table. */
    public static RowIndexMap of(Dataset examples) {
      return examples instanceof TabularDataset table ? table.rowMap : all(examples.size());
    }

    /** Returns the identity map of {@code count} rows. */
    public static RowIndexMap all(int count) {
      return new RowIndexMap(IntStream.range(0, count).toArray(), count);
    }

    /** Returns the map of the first {@code count} examples, ending at the last one's row. */
    public RowIndexMap first(int count) {
      return count == rows.length
          ? this
          : new RowIndexMap(Arrays.copyOf(rows, count), rows[count - 1] + 1);
    }

    /** Returns the example index of {@code row}, or a negative number if it was skipped. */
    int findExampleIndex(int row) {
      return Arrays.binarySearch(rows, row);
    }
  }

  /** {@code cells} and {@code labels} have entries for every row, including skipped rows. */
  TabularDataset(
      List<Column> columns, float[] cells, int[] labels, int classCount, RowIndexMap rowMap) {
    this.columns = columns;
    this.shape = Shape.of(columns.stream().mapToInt(Column::getWidth).sum());
    this.cells = cells;
    this.labels = labels;
    this.classCount = classCount;
    this.rowMap = rowMap;
  }

  /** Returns {@code data} without the rows that are incomplete in the paired dataset. */
  public static DatasetBundle alignWith(DatasetBundle data, DatasetBundle paired) {
    RowIndexMap dataRows = RowIndexMap.of(data.train());
    RowIndexMap pairedRows = RowIndexMap.of(paired.train());
    if (dataRows.total != pairedRows.total || !(data.train() instanceof TabularDataset table)) {
      return data;
    }
    int[] commonRows =
        Arrays.stream(dataRows.rows).filter(row -> pairedRows.findExampleIndex(row) >= 0).toArray();
    List<String> warnings = new ArrayList<>(data.warnings());
    if (commonRows.length < dataRows.rows.length) {
      warnings.add(
          "Skipped "
              + Plurals.format(dataRows.rows.length - commonRows.length, "row")
              + " whose paired row has missing cells");
    }
    return new DatasetBundle(
        data.name(),
        new TabularDataset(
            table.columns,
            table.cells,
            table.labels,
            table.classCount,
            new RowIndexMap(commonRows, dataRows.total)),
        data.test(),
        data.classNames(),
        data.tableSchema(),
        warnings);
  }

  @Override
  public Dataset withLabelsOf(Dataset paired) {
    RowIndexMap pairedRows = RowIndexMap.of(paired);
    if (paired.size() == size() && !Arrays.equals(rowMap.rows, pairedRows.rows)) {
      throw new InvalidInputException(
          "rows with missing cells would misalign the pairs; delete those rows from both the source and the data");
    }
    return Dataset.super.withLabelsOf(paired);
  }

  @Override
  public Dataset withoutLabels() {
    return new TabularDataset(columns, cells, labels, 0, rowMap);
  }

  @Override
  public int size() {
    return rowMap.rows.length;
  }

  @Override
  public Shape shape() {
    return shape;
  }

  @Override
  public int classes() {
    return classCount;
  }

  @Override
  public void read(int index, float[] values, int offset) {
    int firstCell = rowMap.rows[index] * columns.size();
    int position = offset;
    for (int i = 0; i < columns.size(); i++) {
      Column column = columns.get(i);
      column.encode(cells[firstCell + i], values, position);
      position += column.getWidth();
    }
  }

  @Override
  public int label(int index) {
    return labels[rowMap.rows[index]];
  }
}

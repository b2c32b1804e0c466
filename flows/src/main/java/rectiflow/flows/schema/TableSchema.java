package rectiflow.flows.schema;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Normalizer;

/**
 * The columns of a table, and the encoding of its rows as examples. Component names are stored on
 * disk.
 *
 * @param columns every column except the label column
 * @param label the name of the label column, or "" if there is none
 * @param labelAt the index of the label column in the header
 * @param decimal the decimal separators allowed in an ambiguous number such as 1,234
 * @param literalClasses whether cells such as NA in the label column are class names, not missing
 *     values
 */
public record TableSchema(
    List<Column> columns,
    String label,
    int labelAt,
    List<DecimalSeparator> decimal,
    boolean literalClasses) {
  /** The empty schema, which image datasets use. */
  public static final TableSchema NONE = new TableSchema(List.of(), "");

  /**
   * The minimum scale of a categorical value. Standardising would make a rare category an outlier.
   */
  private static final double MIN_CATEGORY_SCALE = 0.5;

  /**
   * Creates a schema of numeric columns. {@code names} includes {@code label} unless that is "".
   */
  public TableSchema(List<String> names, String label) {
    this(
        names.stream().filter(name -> !name.equals(label)).map(Column::createUnbounded).toList(),
        label,
        Math.max(0, names.indexOf(label)),
        List.of(DecimalSeparator.values()),
        false);
  }

  /** Creates a schema of {@code count} numeric columns named x1, x2 and so on. */
  public static TableSchema createNumbered(int count) {
    return new TableSchema(IntStream.rangeClosed(1, count).mapToObj(i -> "x" + i).toList(), "");
  }

  /** Creates the schema of unnamed examples: x1, x2, ... and a class column, or none for images. */
  public static TableSchema createNumbered(Shape shape, boolean hasClasses) {
    if (shape.rank() == 3) {
      return NONE;
    }
    TableSchema numbered = createNumbered(shape.size());
    String label = "class";
    return hasClasses
        ? new TableSchema(
            Stream.concat(numbered.getNames().stream(), Stream.of(label)).toList(), label)
        : numbered;
  }

  /** Returns the column names in header order, including the label column. */
  public List<String> getNames() {
    return insertLabelCell(columns.stream().map(Column::name).toList(), () -> label);
  }

  /** Returns the columns that are encoded in examples. */
  public List<Column> getLearnedColumns() {
    return columns.stream().filter(column -> column.getWidth() > 0).toList();
  }

  /** Returns each column's offset in an example, followed by the example's size. */
  public int[] getOffsets() {
    int[] offsets = new int[columns.size() + 1];
    for (int i = 0; i < columns.size(); i++) {
      offsets[i + 1] = offsets[i] + columns.get(i).getWidth();
    }
    return offsets;
  }

  /** Returns a decoder from row index to cells. {@code classOfRow} supplies the label column. */
  public IntFunction<List<String>> decodeRows(Tensor examples, IntFunction<String> classOfRow) {
    int[] offsets = getOffsets();
    return row ->
        insertLabelCell(
            IntStream.range(0, columns.size())
                .mapToObj(i ->
                    columns.get(i).decodeText(examples, row * offsets[columns.size()] + offsets[i]))
                .toList(),
            () -> classOfRow.apply(row));
  }

  /** Throws unless a float32 array can represent the rows. */
  public void requireFitsArray() {
    for (Column column : columns) {
      if (!column.hasSameEncoding(Column.createUnbounded(column.name()))) {
        throw new InvalidInputException(
            "column '%s' holds %s, which an array of float32 cannot; use a .csv file",
            column.name(), column.categories().isEmpty() ? "numbers of many digits" : "text");
      }
    }
  }

  /** Rounds and clamps {@code examples} as writing them to a table would. */
  public Tensor round(Tensor examples) {
    List<Column> learned = getLearnedColumns();
    return learned.isEmpty()
        ? examples
        : Tensor.generate(
            examples.shape(),
            i -> Double.parseDouble(learned.get(i % learned.size()).decodeText(examples, i)));
  }

  /** Returns the schema of the source noise: one numeric column per encoded value. */
  public TableSchema toNoiseSchema() {
    return withColumns(
        columns.stream().flatMap(Column::getValueNames).map(Column::createUnbounded).toList());
  }

  /** Returns a copy with {@code newColumns} and the same label column. */
  public TableSchema withColumns(List<Column> newColumns) {
    return new TableSchema(
        newColumns, label, Math.min(labelAt, newColumns.size()), decimal, literalClasses);
  }

  /** Throws unless this schema, of {@code file}, encodes rows as {@code expected} does. */
  public void requireCompatible(TableSchema expected, String file) {
    List<Column> expectedColumns = expected.getLearnedColumns();
    List<Column> actualColumns = getLearnedColumns();
    boolean hasNames = !hasGeneratedNames() && !expected.hasGeneratedNames();
    if (hasNames && !getLearnedNames().equals(expected.getLearnedNames())) {
      throw new InvalidInputException(
          "%s has the columns %s, but this run requires %s",
          file, getLearnedNames(), expected.getLearnedNames());
    }
    for (int i = 0; i < Math.min(actualColumns.size(), expectedColumns.size()); i++) {
      Column column = expectedColumns.get(i);
      if (!actualColumns.get(i).hasSameEncoding(column)) {
        throw new InvalidInputException(
            "%s does not encode column '%s' as this run's table does; use a table with the columns %s",
            file, column.name(), expected.getLearnedNames());
      }
      if (hasNames
          && column.isConstant()
          && !(actualColumns.get(i).isConstant()
              && actualColumns.get(i).lowest() == column.lowest())) {
        throw new InvalidInputException(
            "column '%s' was always %s in training, so the run cannot model the other values in %s",
            column.name(), column.lowest(), file);
      }
    }
  }

  /** Returns a copy whose label column is {@code name}. */
  public TableSchema withLabel(String name) {
    return new TableSchema(columns, name, labelAt, decimal, literalClasses);
  }

  /** Returns a copy without a label column. */
  public TableSchema withoutLabel() {
    return new TableSchema(columns, "", 0, decimal, literalClasses);
  }

  /** Creates the normalizer that standardises {@code datasets}, which have this schema. */
  public Normalizer createNormalizer(List<Dataset> datasets) {
    Normalizer standard = Normalizer.standardize(datasets);
    int size = datasets.getFirst().shape().size();
    double[] scales = IntStream.range(0, size).mapToDouble(standard::getScale).toArray();
    int[] offsets = getOffsets();
    for (int i = 0; i < columns.size(); i++) {
      if (columns.get(i).kind() == Column.Kind.CATEGORIES) {
        for (int index = offsets[i]; index < offsets[i + 1]; index++) {
          scales[index] = Math.max(scales[index], MIN_CATEGORY_SCALE);
        }
      }
    }
    return Normalizer.of(IntStream.range(0, size).mapToDouble(standard::getMean).toArray(), scales);
  }

  /** Whether the column names were generated, and therefore cannot be used for matching. */
  public boolean hasGeneratedNames() {
    return columns.stream().allMatch(column -> column.name().matches("x\\d+"))
        && getLearnedNames().equals(createNumbered(getLearnedColumns().size()).getLearnedNames());
  }

  /** Returns the names of the columns that are encoded in examples. */
  public List<String> getLearnedNames() {
    return getLearnedColumns().stream().map(Column::name).toList();
  }

  private List<String> insertLabelCell(List<String> cells, Supplier<String> labelCell) {
    List<String> row = new ArrayList<>(cells);
    if (!label.isEmpty()) {
      row.add(labelAt, labelCell.get());
    }
    return row;
  }
}

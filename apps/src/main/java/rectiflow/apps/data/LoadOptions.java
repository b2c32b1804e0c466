package rectiflow.apps.data;

import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.schema.TableSchema;

/**
 * The options for loading a dataset. Start from {@link #DEFAULT}; each {@code with} method returns
 * a copy and corresponds to one option of {@code train}.
 *
 * @param labelled whether to read class labels, if the dataset has any
 * @param table the options that apply if the dataset is a table
 * @param shape the expected shape of an example, if a model or another dataset fixes it
 * @param size the size to resize images to, which overrides the height and width of {@code shape}
 */
public record LoadOptions(
    boolean labelled, CsvOptions table, Optional<Shape> shape, Optional<ImageSize> size) {
  /** The options of {@code train --data} when no other option is given. */
  public static final LoadOptions DEFAULT =
      new LoadOptions(true, new CsvOptions("", false, TableSchema.NONE), Optional.empty());

  /** Creates options without an explicit image size. */
  public LoadOptions(boolean labelled, CsvOptions table, Optional<Shape> shape) {
    this(labelled, table, shape, Optional.empty());
  }

  /** Returns options for a dataset that must match the schema and example shape of another. */
  public static LoadOptions like(TableSchema schema, Shape shape, boolean labelled) {
    return new LoadOptions(labelled, CsvOptions.like(schema), Optional.of(shape));
  }

  /** Reads class labels from this column, which the table must have, as {@code --label} does. */
  public LoadOptions withLabelColumn(String column) {
    return withTable(column, false, table.dropped(), table.categorical());
  }

  /**
   * Ignores class labels, as {@code --unconditional} does. A label column stays excluded from the
   * examples.
   */
  public LoadOptions withoutLabels() {
    return new LoadOptions(false, table, shape, size);
  }

  /** Resizes and centre-crops images, as {@code --size} does. */
  public LoadOptions withImageSize(int height, int width) {
    return new LoadOptions(labelled, table, shape, Optional.of(new ImageSize(height, width)));
  }

  /** Excludes these columns, as {@code --drop} does. Repeated calls accumulate. */
  public LoadOptions withDroppedColumns(String... columns) {
    return withTable(
        table.label(),
        table.labelMayBeAbsent(),
        append(table.dropped(), columns),
        table.categorical());
  }

  /**
   * Reads these columns as categorical, even if their cells are numbers or {@code NA}, as {@code
   * --categories} does. Repeated calls accumulate.
   */
  public LoadOptions withCategoricalColumns(String... columns) {
    return withTable(
        table.label(),
        table.labelMayBeAbsent(),
        table.dropped(),
        append(table.categorical(), columns));
  }

  /** Returns the target shape of images. {@code defaultShape} applies if {@code shape} has none. */
  public Shape resolveImageShape(Supplier<Shape> defaultShape) {
    Shape base = shape.filter(expected -> expected.rank() == 3).orElseGet(defaultShape);
    return size.map(requested -> requested.withChannels(base.dim(0))).orElse(base);
  }

  private LoadOptions withTable(
      String label, boolean labelMayBeAbsent, List<String> dropped, List<String> categorical) {
    return new LoadOptions(
        labelled,
        new CsvOptions(
            label, labelMayBeAbsent, table.expected(), dropped, categorical, table.decimal()),
        shape,
        size);
  }

  private static List<String> append(List<String> columns, String... more) {
    return Stream.concat(columns.stream(), Stream.of(more)).toList();
  }
}

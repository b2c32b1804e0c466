package rectiflow.apps.data;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.schema.Schema;
import rectiflow.flows.schema.TableSchema;

/**
 * A loaded dataset: its splits and their metadata.
 *
 * @param name the name of a built-in dataset, or an absolute path
 * @param train the training split
 * @param test the test split, if the dataset has one
 * @param classNames the class name of each label, sorted; empty if the dataset is unlabelled
 * @param tableSchema the columns of a vector dataset; {@link TableSchema#NONE} for images
 * @param warnings one line for each conversion or omission made while loading
 */
public record DatasetBundle(
    String name,
    Dataset train,
    Optional<Dataset> test,
    List<String> classNames,
    TableSchema tableSchema,
    List<String> warnings) {
  /** Creates a bundle without warnings. */
  public DatasetBundle(
      String name,
      Dataset train,
      Optional<Dataset> test,
      List<String> classNames,
      TableSchema tableSchema) {
    this(name, train, test, classNames, tableSchema, List.of());
  }

  /** The name of the built-in dataset of synthetic digits. */
  public static final String DIGITS = "digits";

  /** The shape, class names and columns, for {@code Training.schema}. */
  public Schema createSchema() {
    return new Schema(train.shape(), classNames, tableSchema);
  }

  /** Whether the examples are images rather than vectors. */
  public boolean isImages() {
    return train.shape().rank() == 3;
  }

  /** Returns a copy with {@code additional} appended to its warnings. */
  public DatasetBundle withWarnings(List<String> additional) {
    return new DatasetBundle(
        name,
        train,
        test,
        classNames,
        tableSchema,
        Stream.concat(warnings.stream(), additional.stream()).toList());
  }

  /** Returns a copy without labels. A label column stays excluded from the examples. */
  public DatasetBundle withoutLabels() {
    return new DatasetBundle(
        name,
        train.withoutLabels(),
        test.map(Dataset::withoutLabels),
        List.of(),
        tableSchema.withoutLabel(),
        warnings);
  }
}

package rectiflow.flows.schema;

import java.text.Normalizer;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.model.Network;

/**
 * What a model's inputs and outputs mean.
 *
 * @param shape the shape of one example
 * @param classNames the name of each label; empty for a model without classes
 * @param conditionShapes the shape of each vector or image that conditions one example
 * @param table the columns of vectors; {@link TableSchema#NONE} for images
 * @param hasNames whether the class and column names come from a dataset, and are not generated
 */
public record Schema(
    Shape shape,
    List<String> classNames,
    List<Shape> conditionShapes,
    TableSchema table,
    boolean hasNames) {

  /** Copies the lists. */
  public Schema {
    classNames = List.copyOf(classNames);
    conditionShapes = List.copyOf(conditionShapes);
  }

  /** The schema of a dataset with named classes and columns, and with no other condition. */
  public Schema(Shape shape, List<String> classNames, TableSchema table) {
    this(shape, classNames, List.of(), table, true);
  }

  /** The schema of a network's examples, with classes 0, 1, ... and columns x1, x2, .... */
  public static Schema createUnnamed(Network network) {
    Shape shape = network.shape();
    return new Schema(
        shape,
        IntStream.range(0, network.classes()).mapToObj(Integer::toString).toList(),
        network.conditionShapes(),
        TableSchema.createNumbered(shape, network.classes() > 0),
        false);
  }

  /** This schema for a network, which may ignore the classes or take other conditions too. */
  public Schema adaptTo(Network network) {
    boolean ignoresClasses = network.classes() == 0;
    if (!network.shape().equals(shape)
        || (!ignoresClasses && network.classes() != classNames.size())) {
      throw new InvalidInputException(
          "the schema has shape %s and %d classes, but the network has shape %s and %d classes",
          shape, classNames.size(), network.shape(), network.classes());
    }
    return new Schema(
        shape,
        ignoresClasses ? List.of() : classNames,
        network.conditionShapes(),
        ignoresClasses && !classNames.isEmpty() ? table.withoutLabel() : table,
        hasNames);
  }

  /** Whether examples are images, and not vectors. */
  public boolean describesImages() {
    return shape.rank() == 3;
  }

  /** Whether the model is conditioned on a class. */
  public boolean hasClasses() {
    return !classNames.isEmpty();
  }

  /** The label of a class. Names match under Unicode normalization. */
  public int findLabel(String className) {
    UnaryOperator<String> compose = text -> Normalizer.normalize(text, Normalizer.Form.NFC);
    int label =
        classNames.contains(className)
            ? classNames.indexOf(className)
            : classNames.stream().map(compose).toList().indexOf(compose.apply(className));
    if (label < 0) {
      throw new InvalidInputException(
          "this model has no class '%s'; %s",
          className,
          hasClasses() ? "it has " + String.join(", ", classNames) : "it is unconditional");
    }
    return label;
  }
}

package rectiflow.flows.data;

import java.util.Arrays;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** Examples of one shape, in their own units, with or without classes. Pixels run from 0 to 1. */
public interface Dataset {
  /** Unlabelled examples, stacked along the first axis. */
  static Dataset of(Tensor examples) {
    return new TensorDataset(examples);
  }

  /** Examples with a label each. The classes run from 0 to the largest label. */
  static Dataset of(Tensor examples, int[] labels) {
    return of(examples).withLabels(labels, Arrays.stream(labels).max().orElse(0) + 1);
  }

  /** These examples with a label each, out of this many classes. */
  default Dataset withLabels(int[] labels, int classes) {
    int[] labelsCopy = labels.clone();
    if (labelsCopy.length != size()
        || Arrays.stream(labelsCopy).anyMatch(label -> label < 0 || label >= classes)) {
      throw new InvalidInputException(
          "each of the %d examples needs one label of 0 or more, and below %d", size(), classes);
    }
    return new RelabeledDataset(this, index -> labelsCopy[index], classes);
  }

  /** These examples without their classes. */
  default Dataset withoutLabels() {
    return new RelabeledDataset(this, _ -> 0, 0);
  }

  /** These examples with the labels of {@code labelSource}, which must have the same size. */
  default Dataset withLabelsOf(Dataset labelSource) {
    if (labelSource.size() != size()) {
      throw new InvalidInputException(
          "given pairs need as many sources as examples, but got %,d and %,d",
          size(), labelSource.size());
    }
    return new RelabeledDataset(this, labelSource::label, labelSource.classes());
  }

  /** These examples with vectors or images as conditions. Each dataset has one for each example. */
  default Dataset withConditions(Dataset... conditions) {
    return new ConditionedDataset(this, List.of(conditions));
  }

  /** The vectors or images that condition the examples, by index. */
  default List<Dataset> conditions() {
    return List.of();
  }

  /** These examples in a random order, since files are often sorted. */
  default Dataset shuffle(long seed) {
    RandomStream order = RandomStream.of(seed, "shuffle");
    return select(size(), index -> order.shuffled(index, size()));
  }

  /** A view of {@code count} examples, each of which is the one at some index here. */
  default Dataset select(int count, IntUnaryOperator indexOf) {
    return new Subset(this, count, indexOf);
  }

  /** The first examples, stacked along a new first axis. */
  default Tensor stackFirst(int count) {
    int size = shape().size();
    return Tensor.build(
        shape().batch(count),
        values -> IntStream.range(0, count).forEach(i -> read(i, values, i * size)));
  }

  /** The number of examples. */
  int size();

  /** The shape of one example: channels x height x width, or a length. */
  Shape shape();

  /** The number of classes, or 0 if there are no labels. */
  int classes();

  /** Writes one example into an array. This is called on every step, so it should not allocate. */
  void read(int index, float[] values, int offset);

  /** An example's class. It is called only if there are classes. */
  int label(int index);
}

package rectiflow.flows.sample;

import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Normalizer;
import rectiflow.nn.model.Condition;

/**
 * The condition of each sample.
 *
 * @param labels the class of each sample index
 * @param tensors for each of the network's conditions, one normalized row for all samples, or one
 *     for each
 */
public record SampleConditions(IntUnaryOperator labels, List<Tensor> tensors) {
  /** Normalizes the conditions of {@code count} samples. */
  public static SampleConditions create(
      IntUnaryOperator labels, List<Tensor> tensors, List<Normalizer> normalizers, int count) {
    tensors.forEach(rows -> checkRowCount(rows, count));
    return new SampleConditions(
        labels,
        IntStream.range(0, tensors.size())
            .mapToObj(i -> normalizers.get(i).normalizeRows(tensors.get(i)))
            .toList());
  }

  /** Writes the conditions of a batch, whose rows are the given samples, into variables. */
  void writeBatch(IntUnaryOperator sampleIndexOfRow, Condition variables, Session session) {
    session.write(
        variables.label(),
        Tensor.generate(variables.label().shape(), sampleIndexOfRow.andThen(labels)::applyAsInt));
    session.write(variables.mask(), Tensor.filled(variables.mask().shape(), 1));
    for (int i = 0; i < tensors.size(); i++) {
      Tensor rows = tensors.get(i);
      Node variable = variables.tensors().get(i);
      boolean isShared = rows.shape().dim(0) == 1;
      int size = rows.shape().dropBatchAxis().size();
      session.write(
          variable,
          Tensor.generate(
              variable.shape(),
              j ->
                  rows.get(
                      (isShared ? 0 : sampleIndexOfRow.applyAsInt(j / size)) * size + j % size)));
    }
  }

  /** The condition of each of {@code count} samples. */
  public static Dataset selectRows(Tensor rows, int count) {
    checkRowCount(rows, count);
    return Dataset.of(rows).select(count, index -> index % rows.shape().dim(0));
  }

  private static void checkRowCount(Tensor rows, int count) {
    int rowCount = rows.shape().dim(0);
    if (rowCount > 1 && rowCount < count) {
      throw new InvalidInputException(
          "there are %,d samples, but only %,d conditions", count, rowCount);
    }
  }
}

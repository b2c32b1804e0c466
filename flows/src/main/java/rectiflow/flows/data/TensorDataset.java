package rectiflow.flows.data;

import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** Unlabelled examples on the heap. */
final class TensorDataset implements Dataset {
  private final Tensor examples;
  private final Shape shape;

  TensorDataset(Tensor examples) {
    if (!examples.isFinite()) {
      throw new InvalidInputException("the examples hold NaN or infinity");
    }
    this.examples = examples;
    this.shape = examples.shape().dropBatchAxis();
  }

  @Override
  public int size() {
    return examples.shape().dim(0);
  }

  @Override
  public Shape shape() {
    return shape;
  }

  @Override
  public int classes() {
    return 0;
  }

  @Override
  public void read(int index, float[] values, int offset) {
    examples.copyTo(index * shape.size(), values, offset, shape.size());
  }

  @Override
  public int label(int index) {
    return 0;
  }
}

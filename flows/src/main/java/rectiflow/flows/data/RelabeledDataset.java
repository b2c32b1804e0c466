package rectiflow.flows.data;

import java.util.List;
import java.util.function.IntUnaryOperator;
import rectiflow.core.tensor.Shape;

/** The examples of a dataset with other classes, or with none. */
record RelabeledDataset(Dataset examples, IntUnaryOperator labels, int classes) implements Dataset {
  @Override
  public int size() {
    return examples.size();
  }

  @Override
  public Shape shape() {
    return examples.shape();
  }

  @Override
  public List<Dataset> conditions() {
    return examples.conditions();
  }

  @Override
  public void read(int index, float[] values, int offset) {
    examples.read(index, values, offset);
  }

  @Override
  public int label(int index) {
    return labels.applyAsInt(index);
  }
}

package rectiflow.flows.data;

import java.util.List;
import java.util.function.IntUnaryOperator;
import rectiflow.core.tensor.Shape;

/** A view of a dataset's examples at selected indices. */
record Subset(Dataset examples, int size, IntUnaryOperator indexOf) implements Dataset {
  @Override
  public Shape shape() {
    return examples.shape();
  }

  @Override
  public int classes() {
    return examples.classes();
  }

  @Override
  public List<Dataset> conditions() {
    return examples.conditions().stream()
        .map(condition -> condition.select(size, indexOf))
        .toList();
  }

  @Override
  public void read(int index, float[] values, int offset) {
    examples.read(indexOf.applyAsInt(index), values, offset);
  }

  @Override
  public int label(int index) {
    return examples.label(indexOf.applyAsInt(index));
  }
}

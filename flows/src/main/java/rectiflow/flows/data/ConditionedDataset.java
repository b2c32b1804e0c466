package rectiflow.flows.data;

import java.util.List;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;

/** A dataset with vectors or images that condition its examples. */
record ConditionedDataset(Dataset examples, List<Dataset> conditions) implements Dataset {
  ConditionedDataset {
    for (Dataset condition : conditions) {
      if (condition.size() != examples.size()) {
        throw new InvalidInputException(
            "each of the %,d examples needs one condition, but got %,d conditions",
            examples.size(), condition.size());
      }
    }
  }

  @Override
  public int size() {
    return examples.size();
  }

  @Override
  public Shape shape() {
    return examples.shape();
  }

  @Override
  public int classes() {
    return examples.classes();
  }

  @Override
  public void read(int index, float[] values, int offset) {
    examples.read(index, values, offset);
  }

  @Override
  public int label(int index) {
    return examples.label(index);
  }
}

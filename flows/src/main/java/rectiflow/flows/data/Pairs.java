package rectiflow.flows.data;

import java.util.List;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;

/**
 * Start points, and the examples that a flow takes them to. As a dataset it is those examples.
 *
 * @param starts standard normal for a Gaussian source, and otherwise in the data's units
 * @param ends in the data's units, with the classes of the pairs
 */
public record Pairs(Dataset starts, Dataset ends) implements Dataset {
  /** Checks that each end has a start. */
  public Pairs {
    if (starts.size() != ends.size() || !starts.shape().equals(ends.shape())) {
      throw new InvalidInputException(
          "%,d start points of %s cannot be paired with %,d examples of %s",
          starts.size(), starts.shape(), ends.size(), ends.shape());
    }
  }

  @Override
  public int size() {
    return ends.size();
  }

  @Override
  public Shape shape() {
    return ends.shape();
  }

  @Override
  public int classes() {
    return ends.classes();
  }

  @Override
  public List<Dataset> conditions() {
    return ends.conditions();
  }

  @Override
  public void read(int index, float[] values, int offset) {
    ends.read(index, values, offset);
  }

  @Override
  public int label(int index) {
    return ends.label(index);
  }
}

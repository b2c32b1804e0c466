package rectiflow.flows.data;

import java.util.List;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.model.Network;

/** Checks that a dataset matches a network. */
public final class DatasetChecks {
  private DatasetChecks() {}

  /**
   * Throws unless the dataset has examples of the network's shape. Messages call it {@code role}.
   */
  public static void checkShape(Network network, Dataset dataset, String role) {
    if (dataset.size() < 1) {
      throw new InvalidInputException("the %s has no examples", role);
    }
    if (!dataset.shape().equals(network.shape())) {
      throw new InvalidInputException(
          "the network takes examples of %s, but the %s has %s",
          network.shape(), role, dataset.shape());
    }
  }

  /** Throws unless the dataset also has the network's classes and conditions. */
  public static void checkTrainingData(Network network, Dataset data) {
    checkShape(network, data, "data");
    if (network.classes() > 0 && (data.classes() == 0 || data.classes() > network.classes())) {
      throw new InvalidInputException(
          "the network has %d classes, but the data has %d", network.classes(), data.classes());
    }
    List<Shape> conditionShapes = data.conditions().stream().map(Dataset::shape).toList();
    if (!conditionShapes.equals(network.conditionShapes())) {
      throw new InvalidInputException(
          "the network takes conditions of shapes %s, but the data has %s",
          network.conditionShapes(), conditionShapes);
    }
  }
}

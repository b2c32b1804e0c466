package rectiflow.nn.model;

import java.util.List;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.layer.Scope;

/** A network that is conditioned on vectors or images, and optionally on a class too. */
public interface ConditionedNetwork extends Network {
  @Override
  default int classes() {
    return 0;
  }

  @Override
  List<Shape> conditionShapes();

  @Override
  Node velocity(Scope scope, Node x, Node time, Condition condition);

  /** Throws, since a label alone does not determine this network's input. */
  @Override
  default Node velocity(Scope scope, Node x, Node time, Node label) {
    throw new InvalidInputException(
        "this network needs conditions of shapes %s; pass a Condition instead of a label",
        conditionShapes());
  }
}

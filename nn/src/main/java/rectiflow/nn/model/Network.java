package rectiflow.nn.model;

import java.util.List;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.layer.ParameterSet;
import rectiflow.nn.layer.Scope;

/**
 * The architecture of a velocity model. It holds no weights, and only builds graphs. A network that
 * is conditioned on more than a class implements {@link ConditionedNetwork}.
 */
public interface Network {
  /** The shape of one example: channels x height x width, or a length. */
  Shape shape();

  /** The class count K, or 0 if labels are ignored. Label K is the null class. */
  int classes();

  /** The shape of each vector or image that conditions one example. */
  default List<Shape> conditionShapes() {
    return List.of();
  }

  /**
   * Builds the velocity, which has the shape of {@code x}.
   *
   * @param x a batch of examples
   * @param time batch x 1, from 0 (noise) to 1 (data)
   * @param label batch x 1
   */
  Node velocity(Scope scope, Node x, Node time, Node label);

  /** Builds the velocity under a whole condition. Training and sampling call this method. */
  default Node velocity(Scope scope, Node x, Node time, Condition condition) {
    return velocity(scope, x, time, condition.label());
  }

  /** A new set that holds all of this network's parameters. */
  default ParameterSet parameters() {
    ParameterSet parameters = new ParameterSet();
    velocity(
        Scope.inference(parameters),
        Node.input(shape().batch(1)),
        Node.input(Shape.of(1, 1)),
        Condition.create(conditionShapes(), 1, Node::input));
    return parameters;
  }
}

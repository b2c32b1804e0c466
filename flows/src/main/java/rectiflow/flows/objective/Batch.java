package rectiflow.flows.objective;

import java.util.Arrays;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.model.Condition;
import rectiflow.nn.model.Network;

/**
 * The graph inputs of one training batch.
 *
 * @param position each example's point on its path, as the network receives it
 * @param target the flow matching target there: by default the path's velocity
 * @param time batch x 1, from {@link Objective#toNetworkTime}
 * @param auxiliary batch x 1, from {@link Objective#computeAuxiliaryInput}
 * @param condition each example's class and other conditions
 * @param weight batch x 1: the weight that the trainer gives each example's loss
 * @param dropoutSeeds batch x 1: the uniform numbers that seed dropout
 */
public record Batch(
    Node position,
    Node target,
    Node time,
    Node auxiliary,
    Condition condition,
    Node weight,
    Node dropoutSeeds) {
  /** Creates the inputs of a batch for a network. */
  public static Batch createInputs(Network network, int size, Scope scope) {
    Shape column = Shape.of(size, 1);
    return new Batch(
        Node.input(network.shape().batch(size)),
        Node.input(network.shape().batch(size)),
        Node.input(column),
        Node.input(column),
        Condition.create(network.conditionShapes(), size, Node::input),
        Node.input(column),
        scope.getDropoutSeeds(size));
  }

  /** The number of examples. */
  public int size() {
    return time.shape().dim(0);
  }

  /** Reshapes batch x 1 values so that each broadcasts over its example. */
  public Node reshapePerExample(Node column) {
    int[] dims = position.shape().dims();
    Arrays.fill(dims, 1, dims.length, 1);
    return column.reshape(Shape.of(dims));
  }
}

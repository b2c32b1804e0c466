package rectiflow.nn.model;

import java.util.List;
import java.util.function.Function;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;

/**
 * Everything that a network is conditioned on besides the time: a class, and any number of vectors
 * or images. Classifier-free guidance drops all of it together.
 *
 * @param label batch x 1 class indices; with K classes, K is the null class
 * @param tensors a normalized batch for each of {@link Network#conditionShapes}; zeros if dropped
 * @param mask batch x 1: 1 if the condition is present, and 0 if it is dropped
 */
public record Condition(Node label, List<Node> tensors, Node mask) {
  /** Copies the list. */
  public Condition {
    tensors = List.copyOf(tensors);
  }

  /** Creates a node for each component, with {@link Node#input} or {@link Node#variable}. */
  public static Condition create(
      List<Shape> shapes, int batchSize, Function<Shape, Node> createNode) {
    Shape column = Shape.of(batchSize, 1);
    return new Condition(
        createNode.apply(column),
        shapes.stream().map(shape -> createNode.apply(shape.batch(batchSize))).toList(),
        createNode.apply(column));
  }

  /** The dropped condition of this batch, for a network with {@code classCount} classes. */
  public Condition drop(int classCount) {
    return new Condition(
        Node.constant(classCount).broadcastTo(label.shape()),
        tensors.stream().map(tensor -> Node.constant(0).broadcastTo(tensor.shape())).toList(),
        Node.constant(0).broadcastTo(mask.shape()));
  }
}

package rectiflow.nn.model;

import java.util.List;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.layer.Layers;
import rectiflow.nn.layer.Scope;

/**
 * The flattened example, the time and the one-hot label, through hidden SiLU layers.
 *
 * @param shape one example
 * @param classes the number of classes, or 0
 * @param width the units in each hidden layer
 * @param depth the number of hidden layers
 */
public record Mlp(Shape shape, int classes, int width, int depth) implements Network {
  /** Checks the sizes. */
  public Mlp {
    if (classes < 0) {
      throw new InvalidInputException("classes must be >= 0, got %d", classes);
    }
    if (width < 1) {
      throw new InvalidInputException("width must be >= 1, got %d", width);
    }
    if (depth < 1) {
      throw new InvalidInputException("depth must be >= 1, got %d", depth);
    }
  }

  /** The network with three hidden layers. */
  public Mlp(Shape shape, int classes, int width) {
    this(shape, classes, width, 3);
  }

  @Override
  public Node velocity(Scope scope, Node x, Node time, Node label) {
    Node flat = x.reshape(Shape.of(x.shape().dim(0), shape.size()));
    Node h =
        Node.concat(
            1,
            classes == 0
                ? List.of(flat, time)
                : List.of(flat, time, Layers.oneHot(label, classes)));
    for (int layer = 0; layer < depth; layer++) {
      h = Layers.STANDARD.linear(scope.in("hidden." + layer), h, width).silu();
    }
    return Layers.STANDARD.linear(scope.in("head"), h, shape.size()).reshape(x.shape());
  }
}

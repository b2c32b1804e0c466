package rectiflow.flows.solver;

import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.model.Network;

/**
 * The ODE that has the same marginals as the Ito SDE dx = f dt + G dW, as a network without
 * weights. Its velocity is f - div(G G') / 2 - G G' score / 2.
 */
public final class ProbabilityFlow {
  /** A function of a batch x D of states and a batch x 1 of times. */
  @FunctionalInterface
  public interface Field {
    /** Builds its value. */
    Node at(Node x, Node time);
  }

  private record Ode(Shape shape, Field field) implements Network {
    @Override
    public int classes() {
      return 0;
    }

    @Override
    public Node velocity(Scope scope, Node x, Node time, Node label) {
      return field.at(x, time).broadcastTo(x.shape());
    }
  }

  private ProbabilityFlow() {}

  /** For a scalar g(t), given the gradient of the log density of the SDE's marginals. */
  public static Network of(
      int dimensions, Field drift, UnaryOperator<Node> diffusion, Field score) {
    return new Ode(
        Shape.of(dimensions),
        (x, time) ->
            drift
                .at(x, time)
                .minus(diffusion.apply(time).square().times(score.at(x, time)).times(0.5)));
  }

  /**
   * For a G of batch x D x noises that may depend on the state. It takes D^2 backward passes of G.
   */
  public static Network ofMatrix(int dimensions, Field drift, Field diffusion, Field score) {
    return new Ode(
        Shape.of(dimensions),
        (x, time) -> {
          Node matrix = diffusion.at(x, time);
          if (matrix.shape().rank() != 3 || matrix.shape().dim(1) != dimensions) {
            throw new InvalidInputException(
                "the diffusion must be batch x %d x noises, but is %s", dimensions, matrix.shape());
          }
          Node batched = matrix.broadcastTo(matrix.shape().with(0, x.shape().dim(0)));
          Node gradient = score.at(x, time);
          List<Node> corrections = new ArrayList<>();
          for (int axis = 0; axis < dimensions; axis++) {
            Node row =
                batched
                    .slice(1, axis, 1)
                    .times(batched)
                    .sumTo(batched.shape().with(2, 1))
                    .reshape(x.shape());
            corrections.add(Divergence.exact(row, x).plus(row.times(gradient).sumTo(time.shape())));
          }
          return drift.at(x, time).minus(Node.concat(1, corrections).times(0.5));
        });
  }
}

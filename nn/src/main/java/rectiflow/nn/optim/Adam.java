package rectiflow.nn.optim;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;

/**
 * Adam, or AdamW where the weight decay is above 0.
 *
 * @param beta1 the EMA decay of the first moment
 * @param beta2 the EMA decay of the second moment
 * @param weightDecay the decoupled weight decay: each step scales a weight by 1 - learning rate x
 *     weightDecay
 */
public record Adam(double beta1, double beta2, double weightDecay) implements Optimizer {
  private static final double EPSILON = 1e-8;

  /** Checks the ranges. */
  public Adam {
    if (!(beta1 >= 0 && beta1 < 1 && beta2 >= 0 && beta2 < 1)) {
      throw new InvalidInputException(
          "Adam's betas must be in [0, 1), got %s and %s", beta1, beta2);
    }
    if (!(weightDecay >= 0 && Double.isFinite(weightDecay))) {
      throw new InvalidInputException("weight decay must be finite and >= 0, got %s", weightDecay);
    }
  }

  @Override
  public Updates step(List<Node> weights, List<Node> gradients, Node learningRate, Node gate) {
    MomentEstimate first = new MomentEstimate(beta1, gate);
    MomentEstimate second = new MomentEstimate(beta2, gate);
    Node one = Node.constant(1);
    Node rate = learningRate.times(gate);
    Node stepSize = rate.over(first.nextCorrection);
    Node secondCorrection = one.over(second.nextCorrection);
    UnaryOperator<Node> decay = createWeightDecay(rate);
    List<Graph.Update> weightUpdates = new ArrayList<>();
    for (int i = 0; i < weights.size(); i++) {
      Node weight = weights.get(i);
      Node mean = first.accumulate(weight, gradients.get(i));
      Node square = second.accumulate(weight, gradients.get(i).square());
      Node delta = mean.times(stepSize).over(square.times(secondCorrection).sqrt().plus(EPSILON));
      weightUpdates.add(new Graph.Update(weight, decay.apply(weight).minus(delta)));
    }
    return new Updates(
        weightUpdates,
        Stream.concat(first.updates.stream(), second.updates.stream()).toList(),
        Map.of(
            "adam.first_correction", first.correction, "adam.second_correction", second.correction),
        Map.of("adam.first", first.estimateByWeight, "adam.second", second.estimateByWeight));
  }

  /** Applies decoupled weight decay, with one factor that is computed once per step. */
  UnaryOperator<Node> createWeightDecay(Node rate) {
    Node decayFactor = Node.constant(1).minus(rate.times(weightDecay));
    return weight -> weightDecay == 0 ? weight : weight.times(decayFactor);
  }

  /** Builds the EMAs of one moment. */
  private static final class MomentEstimate {
    /** The bias correction: the EMA of the constant 1, which is 1 - beta^step. */
    private final Node correction = Node.variable(Shape.SCALAR);

    private final Map<Node, Node> estimateByWeight = new HashMap<>();
    private final List<Graph.Update> updates = new ArrayList<>();
    private final Node updateWeight;
    private final Node nextCorrection;

    MomentEstimate(double beta, Node gate) {
      updateWeight = gate.times(1 - beta);
      // The lower bound is the first step's value. It prevents division by 0 if the gate is 0
      // before that step.
      nextCorrection =
          updateEma(correction, Node.constant(1))
              .apply(ElementwiseOp.MAXIMUM, Node.constant(1 - beta));
    }

    Node accumulate(Node weight, Node value) {
      return updateEma(
          estimateByWeight.computeIfAbsent(weight, _ -> Node.variable(value.shape())), value);
    }

    private Node updateEma(Node average, Node value) {
      Node next = average.lerp(value, updateWeight);
      updates.add(new Graph.Update(average, next));
      return next;
    }
  }
}

package rectiflow.nn.optim;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;

/**
 * The exponential moving average (EMA) of the weights, which gives better samples than the last
 * step's weights. Its decay warms up from 0, so that it retains nothing of the initial weights even
 * in a short run.
 */
public final class ExponentialMovingAverage {
  private static final double WARMUP_STEPS = 9;

  private final Map<Node, Node> averageByWeight = new HashMap<>();
  private final List<Graph.Update> updates = new ArrayList<>();

  /**
   * Builds an EMA that interpolates towards the updated {@code weights} by {@code updateWeight}.
   */
  public ExponentialMovingAverage(List<Graph.Update> weights, Node updateWeight) {
    this(weights, updateWeight, Map.of());
  }

  /** As above, reusing the {@code existing} EMA variables of a step that also reads them. */
  public ExponentialMovingAverage(
      List<Graph.Update> weights, Node updateWeight, Map<Node, Node> existing) {
    for (Graph.Update weight : weights) {
      Node average =
          existing.getOrDefault(weight.variable(), Node.variable(weight.variable().shape()));
      averageByWeight.put(weight.variable(), average);
      updates.add(new Graph.Update(average, average.lerp(weight.value(), updateWeight)));
    }
  }

  /** The interpolation weight, 1 minus the warmed-up decay, after {@code stepCount} steps. */
  public static double computeUpdateWeight(long stepCount, double decay) {
    return Math.max(WARMUP_STEPS / (stepCount + WARMUP_STEPS), 1 - decay);
  }

  /** The updates to add to the training step. */
  public List<Graph.Update> updates() {
    return List.copyOf(updates);
  }

  /** The EMA variable of a weight, or {@code variable} itself if it has none. */
  public Node getAverage(Node variable) {
    return averageByWeight.getOrDefault(variable, variable);
  }
}

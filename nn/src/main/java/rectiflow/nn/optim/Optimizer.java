package rectiflow.nn.optim;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;

/** An update rule for weights, built as part of a graph. */
public interface Optimizer {
  /**
   * One step, as updates of variables.
   *
   * @param weights the new value of each weight
   * @param state the new value of each of the optimizer's state variables
   * @param globalState the state variables that all weights share, by checkpoint key
   * @param perWeightState the other state variables, by checkpoint key and then by weight
   */
  record Updates(
      List<Graph.Update> weights,
      List<Graph.Update> state,
      Map<String, Node> globalState,
      Map<String, Map<Node, Node>> perWeightState) {
    /** The updates to add to the step's graph. */
    public List<Graph.Update> all() {
      return Stream.concat(state.stream(), weights.stream()).toList();
    }
  }

  /** Builds a step that is applied if {@code gate} is 1, and changes nothing if it is 0. */
  Updates step(List<Node> weights, List<Node> gradients, Node learningRate, Node gate);

  /** Builds a step for weights, given their gradients in the same order. */
  default Updates step(List<Node> weights, List<Node> gradients, Node learningRate) {
    return step(weights, gradients, learningRate, Node.constant(1));
  }
}

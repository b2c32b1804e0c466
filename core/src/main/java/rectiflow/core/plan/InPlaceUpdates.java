package rectiflow.core.plan;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.View;

/**
 * Lets a step write a new value directly into its variable if no later step reads the old value.
 */
final class InPlaceUpdates {
  private InPlaceUpdates() {}

  /**
   * Returns the variable that holds each value computed in place, and appends to the steps a copy
   * for every other update.
   */
  static Map<Node, Node> assignBuffers(List<Graph.Update> updates, List<Step> steps) {
    Map<Node, Integer> firstWrite = new HashMap<>();
    Map<Node, Integer> lastRead = new HashMap<>();
    for (int index = 0; index < steps.size(); index++) {
      for (Node written : steps.get(index).writes()) {
        firstWrite.putIfAbsent(written, index);
      }
      for (Node read : steps.get(index).reads()) {
        lastRead.put(Aliasing.findOwner(read), index);
      }
    }
    Map<Node, Node> variableByValue = new HashMap<>();
    for (Graph.Update update : updates) {
      Node value = Aliasing.findOwner(update.value());
      int write = Objects.requireNonNull(firstWrite.get(value));
      int read = lastRead.getOrDefault(update.variable(), -1);
      if (read < write
          || (read == write
              && steps.get(write) instanceof Step.Fused fused
              && fused.covers(value))) {
        variableByValue.put(value, update.variable());
      } else {
        View fullView = View.of(value.shape());
        steps.add(new Step.Copy(value, fullView, update.variable(), fullView));
      }
    }
    return variableByValue;
  }
}

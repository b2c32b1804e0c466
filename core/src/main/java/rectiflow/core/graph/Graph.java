package rectiflow.core.graph;

import java.util.List;
import rectiflow.core.InvalidInputException;

/**
 * One run of a program. Every node reads the values that the variables had before the run.
 *
 * @param outputs the values that the caller reads afterwards
 * @param updates the new value of each variable that changes
 */
public record Graph(List<Node> outputs, List<Update> updates) {
  /** Assigns a new value to a variable. */
  public record Update(Node variable, Node value) {
    /** Checks that the target is a variable with the value's shape. */
    public Update {
      if (!(variable.op() instanceof Op.Variable) || !variable.shape().equals(value.shape())) {
        throw new InvalidInputException("cannot assign %s to %s", value, variable);
      }
    }
  }

  /** Checks that no variable is updated twice. */
  public Graph {
    outputs = List.copyOf(outputs);
    updates = List.copyOf(updates);
    if (updates.stream().map(Update::variable).distinct().count() < updates.size()) {
      throw new InvalidInputException("a graph may update a variable only once");
    }
  }

  /** A graph that changes no variable. */
  public static Graph of(Node... outputs) {
    return new Graph(List.of(outputs), List.of());
  }
}

package rectiflow.flows.train;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.nn.layer.Parameter;
import rectiflow.nn.layer.ParameterSet;
import rectiflow.nn.optim.ExponentialMovingAverage;
import rectiflow.nn.optim.Optimizer;
import rectiflow.nn.weights.Weights;

/**
 * The variables that persist between steps. They have the names and layouts of the weights file, so
 * a checkpoint depends on neither the graph's order nor the kernels.
 */
public final class TrainerState {
  private record Entry(Node variable, List<Integer> fileOrder) {
    int[] getAxisOrder() {
      return fileOrder.stream().mapToInt(Integer::intValue).toArray();
    }
  }

  private final Map<String, Entry> entries = new TreeMap<>();

  TrainerState(ParameterSet parameters, Optimizer.Updates optimizer, ExponentialMovingAverage ema) {
    optimizer
        .globalState()
        .forEach((name, variable) -> entries.put(name, new Entry(variable, List.of())));
    for (Parameter parameter : parameters.getAll()) {
      Node weight = parameter.variable();
      addEntry("weights.", parameter, weight);
      optimizer
          .perWeightState()
          .forEach((name, variables) -> addEntry(name + ".", parameter, variables.get(weight)));
      addEntry(
          "average.",
          parameter,
          ema.getAverage(weight).equals(weight) ? null : ema.getAverage(weight));
    }
  }

  private void addEntry(String prefix, Parameter parameter, @Nullable Node variable) {
    if (variable != null) {
      entries.put(prefix + parameter.name(), new Entry(variable, parameter.fileOrder()));
    }
  }

  /** Reads the state from a session. */
  public Weights read(Session session) {
    Map<String, Tensor> tensors = new HashMap<>();
    entries.forEach((name, entry) ->
        tensors.put(name, session.read(entry.variable).permute(entry.getAxisOrder())));
    return new Weights(tensors, Set.of(), Map.of());
  }

  /** Writes a whole state, or nothing if it does not match. */
  public void write(Weights state, Session session) {
    entries.forEach((name, entry) -> {
      if (!state.get(name).shape().equals(entry.variable.shape().permute(entry.getAxisOrder()))) {
        throw new InvalidInputException(
            "the shape of tensor '%s' in the state does not match this network", name);
      }
    });
    if (state.tensors().size() > entries.size()) {
      throw new InvalidInputException(
          "the state has %d tensors, but this training has %d",
          state.tensors().size(), entries.size());
    }
    entries.forEach((name, entry) ->
        session.write(
            entry.variable, state.get(name).permute(Shape.inverse(entry.getAxisOrder()))));
  }
}

package rectiflow.nn.layer;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Tensor;
import rectiflow.nn.weights.Weights;

/** The parameters that layers have registered. Graphs built on one set share their weights. */
public final class ParameterSet {
  private final Map<String, Parameter> byName = new LinkedHashMap<>();

  /**
   * Returns the parameter with the name of {@code candidate}, registering {@code candidate} if
   * there is none.
   */
  Parameter getOrRegister(Parameter candidate) {
    Parameter parameter = byName.computeIfAbsent(candidate.name(), _ -> candidate);
    if (!parameter.fileShape().equals(candidate.fileShape())) {
      throw new InvalidInputException(
          "parameter '%s' is registered twice with different shapes", candidate.name());
    }
    return parameter;
  }

  /** All parameters, in the order of first use. */
  public List<Parameter> getAll() {
    return List.copyOf(byName.values());
  }

  /** The variables that an optimizer changes. */
  public List<Node> getTrainableVariables() {
    return getAll().stream()
        .filter(parameter -> parameter.role() == Parameter.Role.TRAINED)
        .map(Parameter::variable)
        .toList();
  }

  /** The number of trained values. */
  public long countTrainableValues() {
    return getTrainableVariables().stream().mapToLong(variable -> variable.shape().size()).sum();
  }

  /**
   * Samples initial weights. Each tensor depends only on {@code seed} and on its name and shape.
   */
  public Weights initialize(long seed) {
    return collect(parameter -> parameter.initialize(seed));
  }

  /** The current weights, where {@code getValue} reads a variable. */
  public Weights read(Function<Node, Tensor> getValue) {
    return collect(parameter -> parameter.toFileLayout(getValue.apply(parameter.variable())));
  }

  /** Checks the weights, and writes them into a session's variables. */
  public void load(Weights weights, Session session) {
    check(weights);
    for (Parameter parameter : byName.values()) {
      session.write(parameter.variable(), parameter.fromFileLayout(weights.get(parameter.name())));
    }
  }

  /** Throws unless the weights are finite, and have exactly these names and shapes. */
  public void check(Weights weights) {
    for (Parameter parameter : byName.values()) {
      Tensor tensor = weights.get(parameter.name());
      if (!tensor.shape().equals(parameter.fileShape())) {
        throw new InvalidInputException(
            "tensor '%s' has shape %s, but the network expects %s",
            parameter.name(), tensor.shape(), parameter.fileShape());
      }
      if (!tensor.isFinite()) {
        throw new InvalidInputException("tensor '%s' contains NaN or infinity", parameter.name());
      }
    }
    for (String name : weights.tensors().keySet()) {
      if (!byName.containsKey(name)) {
        throw new InvalidInputException(
            "unexpected tensor '%s' in weights: the network has no such parameter", name);
      }
    }
  }

  private Weights collect(Function<Parameter, Tensor> getValue) {
    return new Weights(
        getAll().stream().collect(Collectors.toMap(Parameter::name, getValue)),
        getAll().stream()
            .filter(parameter -> parameter.role() == Parameter.Role.COUNT)
            .map(Parameter::name)
            .collect(Collectors.toSet()),
        Map.of());
  }
}

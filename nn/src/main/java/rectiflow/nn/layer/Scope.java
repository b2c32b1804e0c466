package rectiflow.nn.layer;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;

/**
 * A prefix in a network's hierarchy of parameter names, during one forward pass that builds its
 * graph.
 */
public final class Scope {
  /** The state that all scopes of one pass share. */
  private record BuildContext(
      ParameterSet parameters,
      boolean isTraining,
      List<Graph.Update> statistics,
      Map<Integer, Node> dropoutSeeds) {}

  private final BuildContext context;
  private final String prefix;

  private Scope(BuildContext context, String prefix) {
    this.context = context;
    this.prefix = prefix;
  }

  private Scope(ParameterSet parameters, boolean isTraining) {
    this(new BuildContext(parameters, isTraining, new ArrayList<>(), new HashMap<>()), "");
  }

  /** The root scope of a pass with dropout and batch statistics. */
  public static Scope training(ParameterSet parameters) {
    return new Scope(parameters, true);
  }

  /** The root of a pass in which each example's result is independent of the others. */
  public static Scope inference(ParameterSet parameters) {
    return new Scope(parameters, false);
  }

  /** The scope of a child, whose parameters' names start with this name and a dot. */
  public Scope in(String name) {
    return new Scope(context, prefix + name + ".");
  }

  /**
   * The root scope of a second pass in the same mode, over {@code parameters}. It uses the same
   * dropout masks, and does not update this pass's statistics.
   */
  public Scope withParameters(ParameterSet parameters) {
    return new Scope(
        new BuildContext(parameters, context.isTraining, new ArrayList<>(), context.dropoutSeeds),
        "");
  }

  /** Whether this pass is for training. */
  public boolean isTraining() {
    return context.isTraining;
  }

  /**
   * The batch x 1 input that seeds dropout. Before each step, the caller writes a new uniform
   * number in [0, 1) for each example.
   */
  public Node getDropoutSeeds(int batchSize) {
    return context.dropoutSeeds.computeIfAbsent(batchSize, _ -> Node.input(Shape.of(batchSize, 1)));
  }

  String name() {
    return prefix;
  }

  /** A trained parameter. If given, {@code fileOrder} permutes its axes for weights files. */
  public Node parameter(
      String name, Shape shape, Parameter.Initializer initializer, int... fileOrder) {
    return variable(name, shape, initializer, Parameter.Role.TRAINED, fileOrder);
  }

  /** The updates that add this pass's batch to the layers' running statistics. */
  public List<Graph.Update> statistics() {
    return List.copyOf(context.statistics);
  }

  Node variable(
      String name,
      Shape shape,
      Parameter.Initializer initializer,
      Parameter.Role role,
      int... fileOrder) {
    IntStream order =
        fileOrder.length == 0 ? IntStream.range(0, shape.rank()) : Arrays.stream(fileOrder);
    return context
        .parameters
        .getOrRegister(
            new Parameter(
                prefix + name, Node.variable(shape), order.boxed().toList(), initializer, role))
        .variable();
  }

  void addStatisticUpdate(Node statistic, Node value) {
    context.statistics.add(new Graph.Update(statistic, value));
  }
}

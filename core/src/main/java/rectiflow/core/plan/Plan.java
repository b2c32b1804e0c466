package rectiflow.core.plan;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;

/** A lowered graph: an ordered list of steps, and a location for every buffer that they access. */
public final class Plan {
  private final List<Step> steps;
  private final List<Node> leaves;
  private final Map<Node, Node> outputs;
  private final MemoryLayout layout;

  private Plan(List<Step> steps, List<Node> leaves, Map<Node, Node> outputs, MemoryLayout layout) {
    this.steps = List.copyOf(steps);
    this.leaves = leaves;
    this.outputs = outputs;
    this.layout = layout;
  }

  /** Fuses the graph's ops and assigns their memory. */
  public static Plan of(Graph graph) {
    return create(graph, _ -> false, true);
  }

  /**
   * A plan for a device that is limited by memory bandwidth, and so rematerializes no activation.
   *
   * @param hasKernel selects the composite nodes that become a {@link Step.Composite}. It must give
   *     the same answer for a node and for its gradient
   */
  public static Plan createForDevice(Graph graph, Predicate<Node> hasKernel) {
    return create(graph, hasKernel, false);
  }

  private static Plan create(Graph graph, Predicate<Node> hasKernel, boolean rematerializes) {
    UnaryOperator<Node> replace =
        Decomposition.rewrite(
            Stream.concat(
                    graph.outputs().stream(), graph.updates().stream().map(Graph.Update::value))
                .toList(),
            hasKernel);
    // Each result gets a separate computed buffer, so that no update can change another result.
    Set<Node> results = new LinkedHashSet<>();
    Map<Node, Node> outputs = new HashMap<>();
    graph
        .outputs()
        .forEach(output ->
            outputs.computeIfAbsent(output, _ -> claimBuffer(replace.apply(output), results)));
    List<Graph.Update> updates =
        graph.updates().stream()
            .map(update ->
                new Graph.Update(
                    update.variable(), claimBuffer(replace.apply(update.value()), results)))
            .toList();

    List<Node> nodes = Node.sortTopologically(results);
    List<Step> fused = Lowering.createSteps(nodes, results);
    List<Step> steps =
        rematerializes ? Rematerialization.rewrite(fused, results) : new ArrayList<>(fused);
    Map<Node, Node> variableByValue = InPlaceUpdates.assignBuffers(updates, steps);
    List<Node> leaves =
        Stream.concat(nodes.stream(), updates.stream().map(Graph.Update::variable))
            .filter(node -> node.op() instanceof Op.Leaf)
            .distinct()
            .toList();
    List<Node> persistent =
        Stream.concat(leaves.stream(), graph.outputs().stream().map(outputs::get)).toList();
    return new Plan(steps, leaves, outputs, new MemoryLayout(steps, persistent, variableByValue));
  }

  private static Node claimBuffer(Node value, Set<Node> claimed) {
    if (!(Aliasing.findOwner(value).op() instanceof Op.Leaf)
        && claimed.add(Aliasing.findOwner(value))) {
      return value;
    }
    return claimBuffer(value.apply(ElementwiseOp.COPY), claimed);
  }

  /** The steps, in the order that they run. */
  public List<Step> steps() {
    return steps;
  }

  /** The inputs, variables and constants that the steps use. */
  public List<Node> leaves() {
    return leaves;
  }

  /** For each of the graph's outputs, the node whose buffer holds it. */
  public Map<Node, Node> outputs() {
    return Collections.unmodifiableMap(outputs);
  }

  /** The location of a leaf, or of a node that a step reads or writes. */
  public BufferLocation locate(Node node) {
    return layout.locate(Aliasing.findOwner(node));
  }

  /**
   * The floats at the start of the arena that persist between runs: inputs, constants and outputs.
   */
  public long persistentSize() {
    return layout.persistentSize();
  }

  /** The floats that the program needs in addition to its variables. */
  public long arenaSize() {
    return layout.arenaSize();
  }
}

package rectiflow.core.plan;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;
import rectiflow.core.tensor.View;

/** Lowers nodes to steps, fusing elementwise ops and reductions that traverse the same data. */
final class Lowering {
  private final Inlining inlining;

  /** Each stage is one node, or several that fuse. */
  private final List<List<Node>> stages = new ArrayList<>();

  private final Map<Node, Integer> writtenIn = new HashMap<>();
  private final Map<Node, Integer> lastFusedIn = new HashMap<>();

  /** The nodes that are used outside the stage that computes them. */
  private final Set<Node> escapingNodes;

  private Lowering(List<Node> nodes, Set<Node> results) {
    inlining = new Inlining(nodes, results);
    escapingNodes = new HashSet<>(results);
    for (Node node : nodes) {
      if (!(node.op() instanceof Op.Leaf
          || node.op() instanceof Op.Reshape
          || inlining.isInlined(node))) {
        schedule(node);
      }
    }
  }

  static List<Step> createSteps(List<Node> nodes, Set<Node> results) {
    Lowering lowering = new Lowering(nodes, results);
    return lowering.stages.stream().flatMap(stage -> lowering.lower(stage).stream()).toList();
  }

  private void schedule(Node node) {
    Inlining.Expression expression = inlining.buildExpression(node);
    Set<Node> leaves = expression.leaves();
    List<Node> traversed =
        Inlining.isFusable(node) ? expression.findValues(Inlining.getDomain(node)) : List.of();
    int stage = selectStage(node, leaves, traversed);
    if (stage == stages.size()) {
      stages.add(new ArrayList<>());
    }
    stages.get(stage).add(node);
    writtenIn.put(node, stage);
    for (Node leaf : leaves) {
      if (findWriterStage(leaf) != stage) {
        escapingNodes.add(Aliasing.findOwner(leaf));
      }
    }
    traversed.forEach(value -> lastFusedIn.merge(value, stage, Math::max));
  }

  /**
   * The last fused stage that traverses the same data if the node can run there, or else a new one.
   */
  private int selectStage(Node node, Set<Node> leaves, List<Node> traversed) {
    int stage =
        traversed.stream().mapToInt(value -> lastFusedIn.getOrDefault(value, -1)).max().orElse(-1);
    boolean joins =
        stage >= 0
            && leaves.stream().allMatch(leaf -> isReadyIn(stage, leaf))
            && inlining.fitsInOneStep(
                Stream.concat(stages.get(stage).stream(), Stream.of(node)).toList());
    return joins ? stage : stages.size();
  }

  // Within a stage only the current element is available: not a reduction, nor a reshaped value.
  private boolean isReadyIn(int stage, Node leaf) {
    return findWriterStage(leaf) < stage
        || (findWriterStage(leaf) == stage && leaf.op() instanceof Op.Elementwise);
  }

  private int findWriterStage(Node node) {
    return writtenIn.getOrDefault(Aliasing.findOwner(node), -1);
  }

  private List<Step> lower(List<Node> stage) {
    Node node = stage.getFirst();
    Node first = node.operands().getFirst();
    View source = View.of(first.shape());
    View target = View.of(node.shape());
    return switch (node.op()) {
      case Op.Elementwise _, Op.Reduce _ ->
          List.of(FusedStepBuilder.build(stage, inlining, escapingNodes));
      case Op.Convolve op -> List.of(new Step.Convolve(op, first, node.operands().getLast(), node));
      case Op.Composite op -> List.of(new Step.Composite(op, node));
      case Op.Permute op -> List.of(new Step.Copy(first, source.permute(op.axes()), node, target));
      case Op.Slice(int axis, int start) ->
          List.of(
              new Step.Copy(
                  first, source.slice(axis, start, node.shape().dim(axis)), node, target));
      case Op.Concat(int axis) -> {
        List<Step> copies = new ArrayList<>();
        int start = 0;
        for (Node operand : node.operands()) {
          int length = operand.shape().dim(axis);
          copies.add(
              new Step.Copy(
                  operand, View.of(operand.shape()), node, target.slice(axis, start, length)));
          start += length;
        }
        yield copies;
      }
      case Op.Leaf _, Op.Reshape _ -> throw new AssertionError(node + " needs no step");
    };
  }
}

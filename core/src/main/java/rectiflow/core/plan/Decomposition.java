package rectiflow.core.plan;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import rectiflow.core.autodiff.Gradients;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;
import rectiflow.core.graph.SelfAttention;

/** Rewrites a graph without the composite ops for which a backend has no kernel. */
final class Decomposition {
  private Decomposition() {}

  /** Maps each ancestor of {@code roots} to its replacement. Leaves are never replaced. */
  static UnaryOperator<Node> rewrite(List<Node> roots, Predicate<Node> hasKernel) {
    List<Node> nodes = Node.sortTopologically(roots);
    Predicate<Node> isDecomposed =
        node -> node.op() instanceof Op.Composite && !hasKernel.test(node);
    if (nodes.stream().noneMatch(isDecomposed)) {
      return UnaryOperator.identity();
    }
    Map<Node, Node> replacements = new HashMap<>();
    UnaryOperator<Node> replace = node -> replacements.getOrDefault(node, node);
    // Steps run in order of creation, so every node is created again, changed or not.
    for (Node node : nodes) {
      List<Node> operands = node.operands().stream().map(replace).toList();
      if (isDecomposed.test(node)) {
        replacements.put(node, decompose((Op.Composite) node.op(), operands));
      } else if (!operands.isEmpty()) {
        replacements.put(node, node.withOperands(operands));
      }
    }
    return replace;
  }

  private static Node decompose(Op.Composite op, List<Node> operands) {
    Node input = operands.getFirst();
    return switch (op) {
      case Op.Attention(int headCount) -> SelfAttention.decompose(input, headCount);
      case Op.AttentionGradient _ ->
          Gradients.computeVjp(operands.get(1), operands.get(2), List.of(input)).getFirst();
    };
  }
}

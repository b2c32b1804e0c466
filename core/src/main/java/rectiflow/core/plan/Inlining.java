package rectiflow.core.plan;

import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;
import rectiflow.core.tensor.Shape;

/**
 * Selects the elementwise nodes that are never materialized, because each kernel that uses one
 * computes it inline.
 */
final class Inlining {

  private static final int MAX_INSTRUCTIONS = 32;
  private static final int MAX_RECOMPUTED_INSTRUCTIONS = 6;

  /**
   * An elementwise expression: the buffers that it reads, and the nodes between them and its root.
   */
  record Expression(Set<Node> leaves, Set<Node> body) {
    /** The values of one shape that it reads or computes, its root included. */
    List<Node> findValues(Shape shape) {
      return Stream.concat(leaves.stream(), body.stream())
          .filter(value -> value.shape().equals(shape))
          .toList();
    }
  }

  private final Map<Node, Expression> inlined = new HashMap<>();

  Inlining(List<Node> nodes, Set<Node> results) {
    Map<Node, Set<Node>> users = new HashMap<>();
    for (Node node : nodes) {
      node.operands()
          .forEach(operand -> users.computeIfAbsent(operand, _ -> new HashSet<>()).add(node));
    }
    for (Node node : nodes) {
      if (node.op() instanceof Op.Elementwise && !results.contains(node)) {
        Expression expression = buildExpression(node);
        if (shouldInline(node, expression, users.getOrDefault(node, Set.of()))) {
          inlined.put(node, expression);
        }
      }
    }
  }

  boolean isInlined(Node node) {
    return inlined.containsKey(node);
  }

  /** Whether these nodes together stay within a fused step's limits. */
  boolean fitsInOneStep(List<Node> members) {
    Set<Node> buffers = new HashSet<>(members);
    Set<Node> values = new HashSet<>();
    for (Node member : members) {
      Expression expression = buildExpression(member);
      buffers.addAll(expression.leaves());
      values.addAll(expression.body());
    }
    values.addAll(buffers);
    return buffers.size() <= Step.Fused.MAX_BUFFERS && values.size() <= Step.Fused.MAX_VALUES;
  }

  /** The shape over which a fusable node loops. */
  static Shape getDomain(Node node) {
    return node.op() instanceof Op.Reduce ? node.operands().getFirst().shape() : node.shape();
  }

  static boolean isFusable(Node node) {
    return node.op() instanceof Op.Elementwise || node.op() instanceof Op.Reduce;
  }

  Expression buildExpression(Node root) {
    Expression combined = new Expression(new LinkedHashSet<>(), new HashSet<>(Set.of(root)));
    for (Node operand : root.operands()) {
      Expression subexpression =
          inlined.getOrDefault(operand, new Expression(Set.of(operand), Set.of()));
      combined.leaves().addAll(subexpression.leaves());
      combined.body().addAll(subexpression.body());
    }
    return combined;
  }

  private static boolean shouldInline(Node node, Expression expression, Set<Node> users) {
    // Half of each limit, since a user may join two such expressions.
    return expression.leaves().size() <= Step.Fused.MAX_BUFFERS / 2
        && expression.body().size() <= MAX_INSTRUCTIONS / 2
        && users.stream().allMatch(user -> isFusable(user) && getDomain(user).equals(node.shape()))
        && (users.size() == 1 || isWorthRecomputing(node, expression));
  }

  // Reading one large buffer and doing a little arithmetic costs no more than reading the result.
  private static boolean isWorthRecomputing(Node node, Expression expression) {
    return expression.leaves().stream()
                .filter(leaf -> leaf.shape().size() == node.shape().size())
                .count()
            <= 1
        && expression.body().size() <= MAX_RECOMPUTED_INSTRUCTIONS
        && expression.body().stream()
            .allMatch(subexpression ->
                subexpression.op() instanceof Op.Elementwise(ElementwiseOp op) && op.isCheap());
  }
}

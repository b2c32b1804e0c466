package rectiflow.core.autodiff;

import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Tensor;

/** Extends a graph with the nodes that compute its gradients. */
public final class Gradients {
  private Gradients() {}

  /**
   * The gradient of {@code scalar} with respect to each of {@code sources}, in order. It is zero
   * for a source that {@code scalar} does not depend on.
   */
  public static List<Node> of(Node scalar, List<Node> sources) {
    if (scalar.shape().size() != 1) {
      throw new InvalidInputException(
          "the differentiated node must have one element, got shape %s", scalar.shape());
    }
    return computeVjp(scalar, Node.constant(Tensor.filled(scalar.shape(), 1)), sources);
  }

  /** The vector-Jacobian product: each source's gradient, given the gradient of {@code output}. */
  public static List<Node> computeVjp(Node output, Node outputGradient, List<Node> sources) {
    List<Node> nodes = Node.sortTopologically(List.of(output));
    Set<Node> dependents = new HashSet<>(sources);
    for (Node node : nodes) {
      if (GradientRules.passesGradient(node)
          && node.operands().stream().anyMatch(dependents::contains)) {
        dependents.add(node);
      }
    }
    Map<Node, Node> gradients = new HashMap<>();
    gradients.put(output, outputGradient);
    for (Node node : nodes.reversed()) {
      Node gradient = gradients.get(node);
      if (gradient == null || !GradientRules.passesGradient(node)) {
        continue;
      }
      for (int index : sortIndicesBySize(node.operands())) {
        Node operand = node.operands().get(index);
        if (dependents.contains(operand)) {
          gradients.merge(
              operand, GradientRules.computeOperandGradient(node, index, gradient), Node::plus);
        }
      }
    }
    return sources.stream()
        .map(source ->
            gradients.computeIfAbsent(source, _ -> GradientRules.createZeros(source.shape())))
        .toList();
  }

  /**
   * A weight gradient is the last use of the layer's input, whose buffer the input gradient can
   * then reuse.
   */
  private static List<Integer> sortIndicesBySize(List<Node> operands) {
    return IntStream.range(0, operands.size())
        .boxed()
        .sorted(Comparator.comparingInt(index -> operands.get(index).shape().size()))
        .toList();
  }
}

package rectiflow.core.plan;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;

/** Builds the instructions of the nodes that run as one fused step. */
final class FusedStepBuilder {
  private final List<Node> reads;
  private final Map<Node, Integer> values = new HashMap<>();
  private final List<Step.Instruction> instructions = new ArrayList<>();

  private FusedStepBuilder(List<Node> reads) {
    this.reads = reads;
    reads.forEach(read -> values.put(read, values.size()));
  }

  static Step.Fused build(List<Node> members, Inlining inlining, Set<Node> escapingNodes) {
    FusedStepBuilder builder =
        new FusedStepBuilder(
            members.stream()
                .flatMap(member -> inlining.buildExpression(member).leaves().stream())
                .filter(leaf -> !members.contains(leaf))
                .distinct()
                .toList());
    List<Step.Store> stores =
        members.stream()
            .filter(escapingNodes::contains)
            .map(member -> builder.emitStore(member))
            .toList();
    return new Step.Fused(
        Inlining.getDomain(members.getFirst()),
        builder.reads,
        List.copyOf(builder.instructions),
        stores);
  }

  private Step.Store emitStore(Node member) {
    int value = emitValue(member);
    // Another store may reuse a read's buffer, so a read is copied before it is stored.
    if (value < reads.size() && member.op() instanceof Op.Elementwise) {
      value = emit(new Step.Instruction(ElementwiseOp.COPY, value, value));
    }
    return new Step.Store(value, member);
  }

  private int emitValue(Node node) {
    Integer known = values.get(node);
    if (known != null) {
      return known;
    }
    int value = emitValue(node.operands().getFirst());
    if (node.op() instanceof Op.Elementwise(ElementwiseOp op) && !op.isIdentity()) {
      value = emit(new Step.Instruction(op, value, emitValue(node.operands().getLast())));
    }
    values.put(node, value);
    return value;
  }

  private int emit(Step.Instruction instruction) {
    if (!instructions.contains(instruction)) {
      instructions.add(instruction);
    }
    return reads.size() + instructions.indexOf(instruction);
  }
}

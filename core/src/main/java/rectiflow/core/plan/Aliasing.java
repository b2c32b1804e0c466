package rectiflow.core.plan;

import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;

/** Resolves the nodes that alias another node's buffer. */
public final class Aliasing {
  private Aliasing() {}

  /** The node that owns the buffer of {@code node}: a reshape aliases its operand. */
  public static Node findOwner(Node node) {
    return node.op() instanceof Op.Reshape ? findOwner(node.operands().getFirst()) : node;
  }
}

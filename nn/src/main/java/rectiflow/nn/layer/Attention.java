package rectiflow.nn.layer;

import rectiflow.core.graph.Node;
import rectiflow.core.graph.SelfAttention;

/** Scaled dot-product self-attention. */
public final class Attention {
  private Attention() {}

  /**
   * Applies multi-head attention over the tokens of each example.
   *
   * @param qkv batch x tokens x (queries, then keys, then values), each split into heads
   * @return batch x tokens x channels
   */
  public static Node apply(Node qkv, int headCount) {
    return SelfAttention.apply(qkv, headCount);
  }
}

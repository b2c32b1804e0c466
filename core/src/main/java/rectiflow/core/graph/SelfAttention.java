package rectiflow.core.graph;

import java.util.List;
import java.util.function.IntFunction;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;

/**
 * Scaled dot-product self-attention as one op. Its input is batch x tokens x (queries, then keys,
 * then values), each split into heads, and its output is batch x tokens x channels.
 */
public final class SelfAttention {
  private SelfAttention() {}

  /** The attention output for a packed input. */
  public static Node apply(Node qkv, int headCount) {
    Shape shape = qkv.shape();
    if (shape.rank() != 3 || headCount < 1 || shape.dim(2) % (3L * headCount) != 0) {
      throw new InvalidInputException(
          "attention with %d heads needs batch x tokens x a multiple of 3 x heads, got %s",
          headCount, shape);
    }
    return new Node(new Op.Attention(headCount), shape.with(2, shape.dim(2) / 3), List.of(qkv));
  }

  /** The gradient with respect to the input of {@code output}, a result of {@link #apply}. */
  public static Node differentiate(Node output, Node outputGradient) {
    Node qkv = output.operands().getFirst();
    int headCount = ((Op.Attention) output.op()).headCount();
    return new Node(
        new Op.AttentionGradient(headCount), qkv.shape(), List.of(qkv, output, outputGradient));
  }

  /** The same output from batched matrix products and a softmax. */
  public static Node decompose(Node qkv, int headCount) {
    int batchSize = qkv.shape().dim(0);
    int tokenCount = qkv.shape().dim(1);
    int headWidth = qkv.shape().dim(2) / (3 * headCount);
    Node heads = qkv.reshape(Shape.of(batchSize, tokenCount, 3, headCount, headWidth));
    IntFunction<Node> selectProjection =
        index ->
            heads
                .slice(2, index, 1)
                .permute(0, 3, 2, 1, 4)
                .reshape(Shape.of(batchSize * headCount, tokenCount, headWidth));
    Node scores =
        LinearOps.matmulTransposed(
            selectProjection.apply(0).times(1 / Math.sqrt(headWidth)), selectProjection.apply(1));
    Shape perQuery = scores.shape().with(2, 1);
    Node weights = scores.minus(scores.maxTo(perQuery)).exp();
    // Dividing after the product takes one division for each channel, not for each key.
    Node attended =
        LinearOps.matmul(weights, selectProjection.apply(2)).over(weights.sumTo(perQuery));
    return attended
        .reshape(Shape.of(batchSize, headCount, tokenCount, headWidth))
        .permute(0, 2, 1, 3)
        .reshape(Shape.of(batchSize, tokenCount, headCount * headWidth));
  }
}

package rectiflow.core.autodiff;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.Convolution.Operand;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.LinearOps;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;
import rectiflow.core.graph.SelfAttention;
import rectiflow.core.tensor.Shape;

/** The vector-Jacobian product (VJP) of each op. */
final class GradientRules {
  private GradientRules() {}

  static boolean passesGradient(Node node) {
    return !(node.op() instanceof Op.Elementwise(ElementwiseOp op)
        && (op == ElementwiseOp.DETACH || op == ElementwiseOp.EQUAL || op == ElementwiseOp.HASH));
  }

  /** The gradient of operand {@code index}, given the node's {@code gradient}. */
  static Node computeOperandGradient(Node node, int index, Node gradient) {
    Shape shape = node.operands().get(index).shape();
    return switch (node.op()) {
      case Op.Elementwise(ElementwiseOp op) ->
          computeElementwiseGradient(op, node, index, gradient).sumTo(shape);
      case Op.Reduce _ -> gradient.broadcastTo(shape);
      case Op.Reshape _ -> reshapeBack(gradient, shape);
      case Op.Permute permute -> gradient.permute(Shape.inverse(permute.axes()));
      case Op.Slice(int axis, int start) -> padWithZeros(gradient, axis, start, shape);
      case Op.Concat(int axis) -> {
        int start =
            node.operands().stream()
                .limit(index)
                .mapToInt(segment -> segment.shape().dim(axis))
                .sum();
        yield gradient.slice(axis, start, shape.dim(axis));
      }
      case Op.Convolve(Convolution convolution, Operand result, boolean isFullPrecision) -> {
        Function<Operand, Node> operandLookup = result.createLookup(gradient, node.operands());
        Operand target = result.others().get(index);
        if (target != Operand.OUTPUT && convolution.isOneRow()) {
          yield computeSingleRowGradient(convolution, target, operandLookup).reshape(shape);
        }
        Node operandGradient =
            LinearOps.of(convolution, target, target.others().stream().map(operandLookup).toList());
        yield isFullPrecision ? LinearOps.keepFullPrecision(operandGradient) : operandGradient;
      }
      case Op.Attention _ -> SelfAttention.differentiate(node, gradient);
      case Op.AttentionGradient _ ->
          throw new InvalidInputException("attention has no second derivative");
      case Op.Leaf _ -> throw new AssertionError("a leaf has no operands");
    };
  }

  /** Two reshapes that undo each other would keep the ops on either side from fusing. */
  private static Node reshapeBack(Node gradient, Shape shape) {
    return (gradient.op() instanceof Op.Reshape ? gradient.operands().getFirst() : gradient)
        .reshape(shape);
  }

  /**
   * With one row, elementwise ops are faster than GEMM: the weight needs no transpose, and its
   * gradient fuses into the optimizer step.
   */
  private static Node computeSingleRowGradient(
      Convolution convolution, Operand target, Function<Operand, Node> operandLookup) {
    Shape matrix = Shape.of(convolution.inputChannels(), convolution.outputChannels());
    Shape column = matrix.with(1, 1);
    Node row = operandLookup.apply(Operand.OUTPUT).reshape(matrix.with(0, 1));
    return target == Operand.WEIGHT
        ? operandLookup.apply(Operand.INPUT).reshape(column).times(row)
        : operandLookup.apply(Operand.WEIGHT).reshape(matrix).times(row).sumTo(column);
  }

  private static Node computeElementwiseGradient(
      ElementwiseOp op, Node result, int index, Node gradient) {
    Node left = result.operands().getFirst();
    Node right = result.operands().getLast();
    boolean isLeft = index == 0;
    return switch (op) {
      case COPY, ADD -> gradient;
      case SUBTRACT -> isLeft ? gradient : gradient.times(-1);
      case MULTIPLY -> gradient.times(isLeft ? right : left);
      case DIVIDE -> isLeft ? gradient.over(right) : gradient.times(result).over(right).times(-1);
      case MAXIMUM -> {
        Node leftGradient = gradient.times(result.apply(ElementwiseOp.EQUAL, left));
        yield isLeft ? leftGradient : gradient.minus(leftGradient);
      }
      case SQRT -> gradient.over(result).times(0.5);
      case EXP -> gradient.times(result);
      case LOG -> gradient.over(left);
      case TANH -> gradient.times(Node.constant(1).minus(result.square()));
      case SIN -> gradient.times(left.cos());
      case COS -> gradient.times(left.sin()).times(-1);
      case GELU -> gradient.times(left.apply(ElementwiseOp.GELU_DERIVATIVE));
      case SILU -> gradient.times(left.apply(ElementwiseOp.SILU_DERIVATIVE));
      case GELU_DERIVATIVE, SILU_DERIVATIVE ->
          throw new InvalidInputException("activations have no second derivative");
      case DETACH, EQUAL, HASH -> throw new AssertionError(op + " passes no gradient");
    };
  }

  private static Node padWithZeros(Node slice, int axis, int before, Shape paddedShape) {
    int after = paddedShape.dim(axis) - before - slice.shape().dim(axis);
    List<Node> segments = new ArrayList<>(List.of(slice));
    if (before > 0) {
      segments.addFirst(createZeros(paddedShape.with(axis, before)));
    }
    if (after > 0) {
      segments.addLast(createZeros(paddedShape.with(axis, after)));
    }
    return Node.concat(axis, segments);
  }

  static Node createZeros(Shape shape) {
    return Node.constant(0).broadcastTo(shape);
  }
}

package rectiflow.core.backend.tornado;

import rectiflow.core.backend.common.ElementwiseGenerator;
import rectiflow.core.backend.common.Hash;
import rectiflow.core.graph.ElementwiseOp;

/** Generates the elementwise ops on single floats. */
final class DeviceOps extends ElementwiseGenerator<Operand> {
  private static final int ONE_BITS = Float.floatToRawIntBits(1);

  private final KernelBuilder builder;

  DeviceOps(KernelBuilder builder) {
    this.builder = builder;
  }

  /**
   * The value that a reduction by {@link ElementwiseOp#ADD} or {@link ElementwiseOp#MAXIMUM} starts
   * from.
   */
  static Operand getIdentity(ElementwiseOp reduction) {
    return Operand.of(reduction == ElementwiseOp.ADD ? 0f : -Float.MAX_VALUE);
  }

  static Operation getCombiner(ElementwiseOp reduction) {
    return reduction == ElementwiseOp.ADD ? Operation.ADD : Operation.MAX;
  }

  /** Chooses without a branch. */
  Operand select(BranchCondition condition, Operand ifTrue, Operand otherwise) {
    return condition.isAlwaysTrue()
        ? ifTrue
        : selectByIntSign(builder.computeSign(condition), otherwise, ifTrue);
  }

  /** The maximum, without the branches that Java's rules for NaN and signed zeros take. */
  Operand selectLarger(Operand x, Operand y) {
    return selectBySign(builder.compute(Operation.SUBTRACT, x, y), y, x);
  }

  /** Rounds two floats to bfloat16, and packs the first into the low half of an int. */
  Operand packBfloat16(Operand low, Operand high) {
    return builder.compute(
        Operation.OR,
        shiftRight(roundToBfloat16(low), 16),
        builder.compute(Operation.AND, roundToBfloat16(high), Operand.of(0xFFFF0000)));
  }

  @Override
  protected Operand applyPrimitive(ElementwiseOp op, Operand x, Operand y) {
    return switch (op) {
      case ADD -> builder.compute(Operation.ADD, x, y);
      case SUBTRACT -> builder.compute(Operation.SUBTRACT, x, y);
      case MULTIPLY -> builder.compute(Operation.MULTIPLY, x, y);
      case DIVIDE -> builder.compute(Operation.DIVIDE, x, y);
      case MAXIMUM -> builder.compute(Operation.MAX, x, y);
      case EQUAL -> {
        Operand differs =
            builder.compute(Operation.AND, builder.compute(Operation.COMPARE, x, y), Operand.of(1));
        yield builder.compute(
            Operation.INT_TO_FLOAT, builder.compute(Operation.XOR, differs, Operand.of(1)));
      }
      case HASH -> hash(x, y);
      case SQRT -> builder.compute(Operation.SQRT, x);
      case EXP -> builder.compute(Operation.EXP, x);
      case LOG -> builder.compute(Operation.LOG, x);
      case SIN -> builder.compute(Operation.SIN, x);
      case COS -> builder.compute(Operation.COS, x);
      default -> throw new AssertionError(op + " is not a primitive");
    };
  }

  @Override
  protected Operand createConstant(Operand sibling, float value) {
    return Operand.of(value);
  }

  @Override
  protected Operand multiplyAdd(Operand x, Operand y, Operand addend) {
    return builder.compute(Operation.ADD, builder.compute(Operation.MULTIPLY, x, y), addend);
  }

  @Override
  protected Operand computeAbsolute(Operand x) {
    return builder.compute(Operation.ABS, x);
  }

  @Override
  protected Operand selectBySign(Operand x, Operand ifNegative, Operand otherwise) {
    return selectByIntSign(toBits(x), ifNegative, otherwise);
  }

  @Override
  protected Operand computeSigmoidDenominator(Operand x) {
    Operand decay =
        builder.compute(Operation.EXP, builder.compute(Operation.MULTIPLY, x, Operand.of(-1f)));
    return builder.compute(Operation.ADD, decay, Operand.of(1f));
  }

  @Override
  protected Operand computeGaussian(Operand x) {
    Operand square = builder.compute(Operation.MULTIPLY, x, x);
    return builder.compute(
        Operation.EXP, builder.compute(Operation.MULTIPLY, square, Operand.of(-0.5f)));
  }

  private Operand selectByIntSign(Operand sign, Operand ifNegative, Operand otherwise) {
    Operand mask = builder.compute(Operation.SHIFT_RIGHT, sign, Operand.of(Integer.SIZE - 1));
    Operand difference = builder.compute(Operation.XOR, toBits(ifNegative), toBits(otherwise));
    return toFloat(
        builder.compute(
            Operation.XOR, toBits(otherwise), builder.compute(Operation.AND, difference, mask)));
  }

  /** The limit keeps the carry out of the sign of a GPU's NaN, whose other bits are all set. */
  private Operand roundToBfloat16(Operand x) {
    Operand limited =
        builder.compute(
            Operation.INT_MIN, toBits(x), Operand.of(Float.floatToRawIntBits(Float.NaN)));
    return builder.compute(Operation.INT_ADD, limited, Operand.of(0x8000));
  }

  /** {@link Hash#of}. Adding 1 moves a number's leading binary digits into its low bits. */
  private Operand hash(Operand x, Operand y) {
    Operand first = mixBits(toBits(builder.compute(Operation.ADD, x, Operand.of(1f))));
    Operand bits =
        mixBits(
            builder.compute(
                Operation.INT_ADD,
                first,
                toBits(builder.compute(Operation.ADD, y, Operand.of(1f)))));
    Operand oneToTwo =
        toFloat(builder.compute(Operation.OR, shiftRight(bits, 9), Operand.of(ONE_BITS)));
    return builder.compute(Operation.SUBTRACT, oneToTwo, Operand.of(1f));
  }

  private Operand mixBits(Operand value) {
    Operand bits =
        builder.compute(
            Operation.INT_MULTIPLY, xorShift(value, 16), Operand.of(Hash.FIRST_MULTIPLIER));
    return xorShift(
        builder.compute(
            Operation.INT_MULTIPLY, xorShift(bits, 13), Operand.of(Hash.SECOND_MULTIPLIER)),
        16);
  }

  private Operand xorShift(Operand value, int distance) {
    return builder.compute(Operation.XOR, value, shiftRight(value, distance));
  }

  private Operand shiftRight(Operand value, int distance) {
    return builder.compute(Operation.SHIFT_RIGHT_UNSIGNED, value, Operand.of(distance));
  }

  private Operand toBits(Operand value) {
    return builder.compute(Operation.FLOAT_TO_BITS, value);
  }

  private Operand toFloat(Operand bits) {
    return builder.compute(Operation.BITS_TO_FLOAT, bits);
  }
}

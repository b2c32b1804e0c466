package rectiflow.core.backend.cpu.simd;

import rectiflow.core.backend.common.ElementwiseGenerator;
import rectiflow.core.backend.common.Hash;
import rectiflow.core.graph.ElementwiseOp;

/** The elementwise ops on vectors. The activations are accurate to 1e-6. */
public final class VectorOps extends ElementwiseGenerator<VectorValue> {
  public static final VectorOps INSTANCE = new VectorOps();

  private static final int MANTISSA_BITS = 23;
  private static final int ONE_BITS = Float.floatToRawIntBits(1);
  private static final int SQRT_HALF_BITS = Float.floatToRawIntBits((float) Math.sqrt(0.5));
  private static final float LN_2 = (float) Math.log(2);
  private static final float LOG2_E = (float) (1 / Math.log(2));

  /**
   * Adding this rounds a float to an integer, and leaves that integer plus the exponent bias in the
   * low bits.
   */
  private static final float ROUNDING_BIAS = 0x1.8p23f + 127;

  /** Activations clamp base-2 exponents to this magnitude, to avoid slow subnormals. */
  private static final float MAX_EXPONENT = 60;

  private VectorOps() {}

  public static boolean isSupported(ElementwiseOp op) {
    return op != ElementwiseOp.SIN && op != ElementwiseOp.COS;
  }

  @Override
  protected VectorValue applyPrimitive(ElementwiseOp op, VectorValue x, VectorValue y) {
    return switch (op) {
      case ADD -> x.plus(y);
      case SUBTRACT -> x.minus(y);
      case MULTIPLY -> x.times(y);
      case DIVIDE -> x.call("div", y);
      case MAXIMUM -> x.call("max", y);
      case EQUAL -> x.constant(0).blend(x.constant(1), x.compare("eq", y));
      case HASH -> hash(x, y);
      case SQRT -> x.call("sqrt");
      case EXP -> computeExp2(clampMax(clampMin(x.times(LOG2_E), -127), 128));
      case LOG -> computeLog(x);
      default -> throw new AssertionError(op + " is not a vector primitive");
    };
  }

  @Override
  protected VectorValue createConstant(VectorValue sibling, float value) {
    return sibling.constant(value);
  }

  @Override
  protected VectorValue multiplyAdd(VectorValue x, VectorValue y, VectorValue addend) {
    return x.fma(y, addend);
  }

  @Override
  protected VectorValue computeAbsolute(VectorValue x) {
    return x.call("abs");
  }

  @Override
  protected VectorValue selectBySign(VectorValue x, VectorValue ifNegative, VectorValue otherwise) {
    return otherwise.blend(ifNegative, x.compare("lt", x.constant(0)));
  }

  @Override
  protected VectorValue computeSigmoidDenominator(VectorValue x) {
    VectorValue exponent =
        clampMaxByBits(clampMaxByBits(x, MAX_EXPONENT / LOG2_E).times(-LOG2_E), MAX_EXPONENT);
    return computeExp2OfFraction(exponent).fma(computeExp2OfIntegerPart(exponent), x.constant(1));
  }

  @Override
  protected VectorValue computeGaussian(VectorValue x) {
    return computeExp2(clampMaxByBits(x.times(x), 2 * MAX_EXPONENT / LOG2_E).times(-LOG2_E / 2));
  }

  /**
   * Splits x into 2^e m, with m in [sqrt(1/2), sqrt(2)), and evaluates log m as the series of 2
   * atanh(s) in s = (m - 1) / (m + 1).
   */
  private VectorValue computeLog(VectorValue x) {
    VectorValue isSubnormal = x.compare("lt", x.constant(Float.MIN_NORMAL));
    VectorValue bits = x.blend(x.times(0x1p23f), isSubnormal).reinterpret();
    VectorValue biasedExponent =
        bits.plus(x.intConstant(ONE_BITS - SQRT_HALF_BITS)).shiftRight(MANTISSA_BITS);
    VectorValue mantissa =
        bits.minus(biasedExponent.shiftLeft(MANTISSA_BITS))
            .plus(x.intConstant(ONE_BITS))
            .reinterpret();
    // An int in the low bits of the float 2^23 adds its value to that float.
    VectorValue exponent =
        biasedExponent
            .plus(x.intConstant(Float.floatToRawIntBits(0x1p23f)))
            .reinterpret()
            .minus(x.constant(0x1p23f + 127).blend(x.constant(0x1p23f + 127 + 23), isSubnormal));
    VectorValue s = mantissa.plus(-1).call("div", mantissa.plus(1));
    VectorValue series = s.times(evaluatePolynomial(s.times(s), 2, 2f / 3, 2f / 5, 2f / 7, 2f / 9));
    VectorValue logarithm = exponent.fma(x.constant(LN_2), series);
    // Positive infinity and NaN are their own logarithms.
    return x.blend(logarithm, x.compare("lt", x.constant(Float.POSITIVE_INFINITY)))
        .blend(x.constant(Float.NEGATIVE_INFINITY), x.compare("eq", x.constant(0)))
        .blend(x.constant(Float.NaN), x.compare("lt", x.constant(0)));
  }

  /**
   * The integer part goes into the exponent bits, and a minimax polynomial approximates the
   * fraction.
   */
  private VectorValue computeExp2(VectorValue exponent) {
    return computeExp2OfFraction(exponent).times(computeExp2OfIntegerPart(exponent));
  }

  private static VectorValue computeExp2OfIntegerPart(VectorValue exponent) {
    return exponent.plus(ROUNDING_BIAS).reinterpret().shiftLeft(MANTISSA_BITS).reinterpret();
  }

  private VectorValue computeExp2OfFraction(VectorValue exponent) {
    VectorValue fraction =
        exponent.minus(exponent.plus(ROUNDING_BIAS).minus(exponent.constant(ROUNDING_BIAS)));
    return evaluatePolynomial(
        fraction, 1, 0.693147f, 0.24022242f, 0.055507336f, 0.009671513f, 0.0013264727f);
  }

  /**
   * Clamps to a positive {@code bound} with one integer instruction, since such floats order as
   * their bits do. It drops a NaN, which each activation recovers from x.
   */
  private static VectorValue clampMaxByBits(VectorValue x, float bound) {
    return x.reinterpret().call("min", x.intConstant(Float.floatToIntBits(bound))).reinterpret();
  }

  // Java's min and max cost several instructions for their handling of NaN and -0.
  private static VectorValue clampMin(VectorValue x, float bound) {
    return x.blend(x.constant(bound), x.compare("lt", x.constant(bound)));
  }

  private static VectorValue clampMax(VectorValue x, float bound) {
    return x.blend(x.constant(bound), x.constant(bound).compare("lt", x));
  }

  /** {@link Hash#of}. Adding 1 puts a number's leading binary digits into its low bits. */
  private static VectorValue hash(VectorValue x, VectorValue y) {
    VectorValue bits = mixBits(mixBits(x.plus(1).reinterpret()).plus(y.plus(1).reinterpret()));
    return bits.shiftRight(9).plus(x.constant(1).reinterpret()).reinterpret().plus(-1);
  }

  private static VectorValue mixBits(VectorValue value) {
    VectorValue bits =
        value.lanewise("XOR", value.shiftRight(16)).times(value.intConstant(Hash.FIRST_MULTIPLIER));
    bits =
        bits.lanewise("XOR", bits.shiftRight(13)).times(value.intConstant(Hash.SECOND_MULTIPLIER));
    return bits.lanewise("XOR", bits.shiftRight(16));
  }
}

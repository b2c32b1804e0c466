package rectiflow.core.backend.common;

import java.util.Arrays;
import rectiflow.core.graph.ElementwiseOp;

/**
 * The elementwise ops, written once for every code generator in terms of its primitives.
 *
 * @param <V> a value in generated code
 */
public abstract class ElementwiseGenerator<V> {
  /** Below this magnitude, the exponential form of tanh loses precision to cancellation. */
  private static final float TANH_POLYNOMIAL_LIMIT = 0.625f;

  /** The minimax polynomial of tanh(x) / x in x^2, from the Cephes library. */
  private static final float[] TANH_COEFFICIENTS = {
    1, -0.3333328f, 0.13331442f, -0.053739715f, 0.020639088f, -0.0057049887f
  };

  /** For subclasses. */
  protected ElementwiseGenerator() {}

  /** Generates one op; a unary op ignores {@code y}. */
  public final V apply(ElementwiseOp op, V x, V y) {
    return switch (op) {
      case COPY, DETACH -> x;
      case TANH -> computeTanh(x);
      case GELU -> multiply(x, computeNormalCdf(x));
      case GELU_DERIVATIVE -> multiplyAdd(x, computeNormalPdf(x), computeNormalCdf(x));
      case SILU -> divide(x, computeSigmoidDenominator(x));
      case SILU_DERIVATIVE -> {
        V sigmoid = divide(createConstant(x, 1), computeSigmoidDenominator(x));
        yield multiplyAdd(multiply(x, sigmoid), subtractFromOne(sigmoid), sigmoid);
      }
      default -> applyPrimitive(op, x, y);
    };
  }

  /** Generates any op other than a copy or an activation. */
  protected abstract V applyPrimitive(ElementwiseOp op, V x, V y);

  /** A constant in the same kernel as {@code sibling}. */
  protected abstract V createConstant(V sibling, float value);

  /** x y + addend. */
  protected abstract V multiplyAdd(V x, V y, V addend);

  /** |x|. */
  protected abstract V computeAbsolute(V x);

  /** One of two values, by the sign of x. */
  protected abstract V selectBySign(V x, V ifNegative, V otherwise);

  /** 1 + exp(-x). */
  protected abstract V computeSigmoidDenominator(V x);

  /** exp(-x^2 / 2). */
  protected abstract V computeGaussian(V x);

  /**
   * The coefficients start with the constant term. Estrin's scheme halves the dependency chain of
   * Horner's.
   */
  protected final V evaluatePolynomial(V x, float... coefficients) {
    V constant = createConstant(x, coefficients[0]);
    V pair =
        coefficients.length == 1
            ? constant
            : multiplyAdd(x, createConstant(x, coefficients[1]), constant);
    return coefficients.length <= 2
        ? pair
        : multiplyAdd(
            evaluatePolynomial(x, Arrays.copyOfRange(coefficients, 2, coefficients.length)),
            multiply(x, x),
            pair);
  }

  private V computeTanh(V x) {
    V magnitude = computeAbsolute(x);
    V two = createConstant(x, 2);
    V twiceSigmoid = divide(two, computeSigmoidDenominator(multiply(magnitude, two)));
    V exponentialForm =
        selectBySign(
            x, subtractFromOne(twiceSigmoid), subtract(twiceSigmoid, createConstant(x, 1)));
    V polynomialForm = multiply(x, evaluatePolynomial(multiply(x, x), TANH_COEFFICIENTS));
    // A NaN is not negative, so it selects the polynomial, which propagates it.
    return selectBySign(
        subtract(createConstant(x, TANH_POLYNOMIAL_LIMIT), magnitude),
        exponentialForm,
        polynomialForm);
  }

  private V computeNormalPdf(V x) {
    return multiply(computeGaussian(x), createConstant(x, NormalCdf.DENSITY_AT_ZERO));
  }

  private V computeNormalCdf(V x) {
    V one = createConstant(x, 1);
    V t = divide(one, multiplyAdd(computeAbsolute(x), createConstant(x, NormalCdf.P), one));
    V series =
        evaluatePolynomial(t, NormalCdf.B1, NormalCdf.B2, NormalCdf.B3, NormalCdf.B4, NormalCdf.B5);
    V tail = multiply(multiply(series, t), computeNormalPdf(x));
    return selectBySign(x, tail, subtractFromOne(tail));
  }

  private V subtractFromOne(V x) {
    return subtract(createConstant(x, 1), x);
  }

  private V subtract(V x, V y) {
    return applyPrimitive(ElementwiseOp.SUBTRACT, x, y);
  }

  private V multiply(V x, V y) {
    return applyPrimitive(ElementwiseOp.MULTIPLY, x, y);
  }

  private V divide(V x, V y) {
    return applyPrimitive(ElementwiseOp.DIVIDE, x, y);
  }
}

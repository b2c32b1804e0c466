package rectiflow.core.backend.common;

import rectiflow.core.graph.ElementwiseOp;

/** The elementwise ops on scalars, in double precision. */
public final class ScalarOps {
  /** Beyond this magnitude, the normal CDF is 0 or 1 to within float precision. */
  private static final double NORMAL_CDF_CUTOFF = 8;

  private ScalarOps() {}

  /** Applies {@code op}; a unary op ignores {@code y}. */
  public static float apply(ElementwiseOp op, float x, float y) {
    return switch (op) {
      case COPY, DETACH -> x;
      case ADD -> x + y;
      case SUBTRACT -> x - y;
      case MULTIPLY -> x * y;
      case DIVIDE -> x / y;
      case MAXIMUM -> Math.max(x, y);
      case EQUAL -> x == y ? 1 : 0;
      case HASH -> Hash.of(x, y);
      case SQRT -> (float) Math.sqrt(x);
      case EXP -> (float) Math.exp(x);
      case LOG -> (float) Math.log(x);
      case TANH -> (float) Math.tanh(x);
      case SIN -> (float) Math.sin(x);
      case COS -> (float) Math.cos(x);
      case GELU -> (float) (x * computeNormalCdf(x));
      case GELU_DERIVATIVE -> (float) (computeNormalCdf(x) + x * computeNormalPdf(x));
      case SILU -> (float) (x * computeSigmoid(x));
      case SILU_DERIVATIVE -> (float) (computeSigmoid(x) * (1 + x * computeSigmoid(-x)));
    };
  }

  private static double computeSigmoid(double x) {
    return 1 / (1 + Math.exp(-x));
  }

  private static double computeNormalPdf(double x) {
    return Math.exp(-x * x / 2) / Math.sqrt(2 * Math.PI);
  }

  // The series 1/2 + density(x) (x + x^3/3 + x^5/(3*5) + ...).
  private static double computeNormalCdf(double x) {
    if (Math.abs(x) > NORMAL_CDF_CUTOFF) {
      return x > 0 ? 1 : 0;
    }
    double sum = 0;
    double term = x;
    for (int n = 3; Math.abs(term) > 1e-17 * Math.abs(sum); n += 2) {
      sum += term;
      term *= x * x / n;
    }
    return 0.5 + computeNormalPdf(x) * sum;
  }
}

package rectiflow.core.backend.cpu.winograd;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.commons.math3.analysis.polynomials.PolynomialFunction;
import org.apache.commons.math3.linear.Array2DRowRealMatrix;
import org.apache.commons.math3.linear.RealMatrix;

/**
 * Winograd's filtering in one dimension: y = A' [(G g) * (B' d)] gives several outputs y of a short
 * filter g from one multiplication for each point, instead of one for each output and tap. With six
 * points and three taps, applied down and then across, a 4x4 tile costs 36 instead of 144.
 *
 * <p>It is the transpose of multiplying polynomials by their values at infinity and some finite
 * points. A and G evaluate polynomials at those points, and B interpolates by Lagrange's formula. A
 * prime marks a transpose, and * multiplies point by point.
 *
 * <p>{@link WinogradTileTransform} applies B and A along both axes of images, {@link WinogradConv}
 * multiplies between them, and {@link WinogradBackwardWeights} computes the weight gradient.
 */
record WinogradMatrices(int pointCount, int tapCount) {
  /** More points lose too much precision. */
  static final int MAX_POINT_COUNT = 9;

  /** Up to eight points, the finite ones are the first few of these. */
  private static final double[] STANDARD_POINTS = {0, 1, -1, 2, -2, 0.5, -0.5};

  /** For nine, these short binary fractions are near the pairs that minimize the rounding error. */
  private static final double[] PAIRED_POINTS = {
    0.25, -0.25, 0.6875, -0.6875, 1.125, -1.125, 2.25, -2.25
  };

  int outputCount() {
    return pointCount - tapCount + 1;
  }

  /** A, which has a row for each point. */
  RealMatrix createOutputTransform() {
    return createVandermonde(outputCount());
  }

  /** G. It takes Lagrange's denominators, so that B holds only short binary fractions. */
  RealMatrix createWeightTransform() {
    RealMatrix matrix = createVandermonde(tapCount);
    for (int point = 0; point < pointCount - 1; point++) {
      matrix.setRowVector(
          point,
          matrix
              .getRowVector(point)
              .mapDivide(createLagrangeNumerator(point).value(getFinitePoint(point))));
    }
    return matrix;
  }

  /** B'. For six points, its first rows are 4 0 -5 0 1 0 and 0 -4 -4 1 1 0. */
  RealMatrix createInputTransform() {
    return new Array2DRowRealMatrix(
        IntStream.range(0, pointCount)
            .mapToObj(point ->
                Arrays.copyOf(createLagrangeNumerator(point).getCoefficients(), pointCount))
            .toArray(double[][]::new));
  }

  private double getFinitePoint(int point) {
    return (pointCount - 1 <= STANDARD_POINTS.length ? STANDARD_POINTS : PAIRED_POINTS)[point];
  }

  /** The powers of each point. A polynomial's value at infinity is its highest coefficient. */
  private RealMatrix createVandermonde(int coefficientCount) {
    RealMatrix matrix = new Array2DRowRealMatrix(pointCount, coefficientCount);
    for (int point = 0; point < pointCount - 1; point++) {
      for (int power = 0; power < coefficientCount; power++) {
        matrix.setEntry(point, power, Math.pow(getFinitePoint(point), power));
      }
    }
    matrix.setEntry(pointCount - 1, coefficientCount - 1, 1);
    return matrix;
  }

  /**
   * The product of x - p over all other finite points p. For infinity, which is last, that is all
   * of them.
   */
  private PolynomialFunction createLagrangeNumerator(int point) {
    return IntStream.range(0, pointCount - 1)
        .filter(other -> other != point)
        .mapToObj(other -> new PolynomialFunction(new double[] {-getFinitePoint(other), 1}))
        .reduce(PolynomialFunction::multiply)
        .orElseThrow();
  }
}

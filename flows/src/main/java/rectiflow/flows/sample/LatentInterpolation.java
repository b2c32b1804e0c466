package rectiflow.flows.sample;

import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Tensor;

/** Evenly spaced points between two start points, which are stacked along the first axis. */
public final class LatentInterpolation {
  /** Directions whose angle has a smaller sine than this are collinear. */
  private static final double MIN_SINE = 1e-6;

  private LatentInterpolation() {}

  /** Linear interpolation. */
  public static Tensor lerp(Tensor ends, int count) {
    return combine(ends, count, weight -> 1 - weight, weight -> weight);
  }

  /**
   * Spherical interpolation, with a linearly interpolated norm. Gaussian noise concentrates near a
   * sphere, whose interior the model has not been trained on.
   */
  public static Tensor slerp(Tensor ends, int count) {
    double firstNorm = Math.sqrt(computeDotProduct(ends, 0, 0));
    double lastNorm = Math.sqrt(computeDotProduct(ends, 1, 1));
    double angle =
        firstNorm * lastNorm == 0
            ? 0
            : Math.acos(Math.clamp(computeDotProduct(ends, 0, 1) / (firstNorm * lastNorm), -1, 1));
    if (Math.sin(angle) < MIN_SINE) {
      if (angle > 1) {
        throw new InvalidInputException(
            "the two examples invert to opposite noise, which no unique arc joins; choose another pair");
      }
      return lerp(ends, count);
    }
    DoubleUnaryOperator scale =
        weight -> (firstNorm + weight * (lastNorm - firstNorm)) / Math.sin(angle);
    return combine(
        ends,
        count,
        weight -> scale.applyAsDouble(weight) * Math.sin((1 - weight) * angle) / firstNorm,
        weight -> scale.applyAsDouble(weight) * Math.sin(weight * angle) / lastNorm);
  }

  private static Tensor combine(
      Tensor ends,
      int count,
      DoubleUnaryOperator firstCoefficient,
      DoubleUnaryOperator lastCoefficient) {
    int size = ends.shape().dropBatchAxis().size();
    return Tensor.generate(
        ends.shape().with(0, count),
        i -> {
          int row = i / size;
          double weight = row / (count - 1.0);
          return firstCoefficient.applyAsDouble(weight) * ends.get(i % size)
              + lastCoefficient.applyAsDouble(weight) * ends.get(size + i % size);
        });
  }

  private static double computeDotProduct(Tensor ends, int leftRow, int rightRow) {
    int size = ends.shape().dropBatchAxis().size();
    return IntStream.range(0, size)
        .mapToDouble(i -> (double) ends.get(leftRow * size + i) * ends.get(rightRow * size + i))
        .sum();
  }
}

package rectiflow.flows.sample;

import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.model.Formulation;

/** The instantaneous change of variables, on states with one more column for the divergence. */
public final class LogLikelihood {
  /** The largest example whose divergence is exact. Larger ones use Hutchinson's estimator. */
  public static final int MAX_EXACT_SIZE = 16;

  private LogLikelihood() {}

  /** Throws unless the model has a density. */
  public static void requireDensity(Formulation formulation) {
    formulation.requireVelocity("likelihood");
    if (!formulation.source().isGaussian()) {
      throw new InvalidInputException(
          "likelihood needs the source's density, and this model starts from a dataset");
    }
    if (formulation.normalizer().hasConstantColumn()) {
      throw new InvalidInputException(
          "a column of the training data is constant, so it has no density; train without that column");
    }
  }

  /** Appends a column of zeros. */
  public static Tensor augmentStates(Tensor rows) {
    int width = rows.shape().dim(1) + 1;
    return Tensor.generate(
        rows.shape().with(1, width), i -> i % width == width - 1 ? 0 : rows.get(i - i / width));
  }

  /** The log densities in the data's units, from states that were integrated back to the source. */
  public static Tensor computeLogDensities(Tensor states, Formulation formulation) {
    int size = states.shape().dim(1) - 1;
    double sourceScale = formulation.path().sourceScale();
    double logNormalizer =
        IntStream.range(0, size)
            .mapToDouble(i ->
                Math.log(
                    Math.sqrt(2 * Math.PI) * sourceScale * formulation.normalizer().getScale(i)))
            .sum();
    return Tensor.generate(
        Shape.of(states.shape().dim(0)),
        row -> {
          int offset = row * (size + 1);
          double squaredNorm =
              IntStream.range(offset, offset + size)
                  .mapToDouble(i -> Math.pow(states.get(i) / sourceScale, 2))
                  .sum();
          // Integrated backward, the last column is minus the integral of the divergence.
          return states.get(offset + size) - logNormalizer - squaredNorm / 2;
        });
  }
}

package rectiflow.flows.metric;

import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Tensor;

/** The negative log-likelihood of 8-bit images, in bits per dimension. */
public final class BitsPerDimension {
  private static final double QUANTIZATION_STEP = 1 / 255.0;

  private BitsPerDimension() {}

  /** Applies uniform dequantization. The density of discrete pixel values can be unbounded. */
  public static Tensor dequantize(Tensor images, long seed) {
    RandomStream random = RandomStream.of(seed, "dequantisation");
    return Tensor.generate(
        images.shape(), i -> images.get(i) + (random.uniform(i) - 0.5) * QUANTIZATION_STEP);
  }

  /** Converts the log-likelihood of a dequantized image with pixels in [0, 1]. */
  public static double of(double logLikelihood, int dimensionCount) {
    return -(logLikelihood / dimensionCount + Math.log(QUANTIZATION_STEP)) / Math.log(2);
  }
}

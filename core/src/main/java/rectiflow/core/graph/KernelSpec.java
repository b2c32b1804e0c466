package rectiflow.core.graph;

import rectiflow.core.InvalidInputException;

/**
 * A convolution kernel's geometry along one axis.
 *
 * @param size the kernel size
 * @param stride the input distance between consecutive outputs
 * @param padding the zeros added on each side of the input
 */
public record KernelSpec(int size, int stride, int padding) {
  /** Size 1, stride 1 and no padding. */
  public static final KernelSpec POINT = new KernelSpec(1, 1, 0);

  /** Checks that every kernel position overlaps the input. */
  public KernelSpec {
    if (size < 1 || stride < 1 || padding < 0 || padding >= size) {
      throw new InvalidInputException(
          "a kernel needs size >= 1, stride >= 1 and 0 <= padding < size, got size %d, stride %d, padding %d",
          size, stride, padding);
    }
  }

  /** The output size for {@code inputSize}. */
  public int computeOutputSize(int inputSize) {
    return Math.floorDiv(inputSize + 2 * padding - size, stride) + 1;
  }

  /** The smallest input size that gives {@code outputSize}. */
  public int computeInputSize(int outputSize) {
    return (outputSize - 1) * stride + size - 2 * padding;
  }

  /** The first input index that {@code outputIndex} reads; negative in the padding. */
  public int computeInputStart(int outputIndex) {
    return outputIndex * stride - padding;
  }
}

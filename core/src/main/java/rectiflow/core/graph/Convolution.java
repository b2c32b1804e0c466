package rectiflow.core.graph;

import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;

/**
 * The geometry that relates a convolution's input, weight and output. Any two determine the third,
 * which gives the forward pass and both gradients.
 *
 * @param input batch x height x width x channels
 * @param outputChannels the number of output channels
 * @param vertical the kernel along the height
 * @param horizontal the kernel along the width
 * @param weightCount 1, or the batch size for a batched matmul, which has one weight per example
 */
public record Convolution(
    Shape input, int outputChannels, KernelSpec vertical, KernelSpec horizontal, int weightCount) {
  /** One of the three tensors. */
  public enum Operand {
    INPUT,
    WEIGHT,
    OUTPUT;

    /** The two tensors from which this one is computed, in operand order. */
    public List<Operand> others() {
      return Arrays.stream(values()).filter(operand -> operand != this).toList();
    }

    /**
     * Maps each of the three tensors to its value, given this one's and those of the {@link
     * #others}.
     */
    public <T> Function<Operand, T> createLookup(T self, List<T> operands) {
      return operand -> operand == this ? self : operands.get(others().indexOf(operand));
    }
  }

  /** Checks that the kernel fits the padded input. */
  public Convolution {
    if (input.rank() != 4
        || vertical.computeOutputSize(input.dim(1)) < 1
        || horizontal.computeOutputSize(input.dim(2)) < 1) {
      throw new InvalidInputException(
          "a %dx%d kernel does not fit an input of shape %s (batch x height x width x channels)",
          vertical.size(), horizontal.size(), input);
    }
    if (weightCount != 1
        && !(weightCount == input.dim(0)
            && vertical.equals(KernelSpec.POINT)
            && horizontal.equals(KernelSpec.POINT))) {
      throw new InvalidInputException(
          "weightCount must be 1, or the batch size with a 1x1 kernel, got %d", weightCount);
    }
  }

  /** A convolution whose examples share one weight. */
  public Convolution(Shape input, int features, KernelSpec vertical, KernelSpec horizontal) {
    this(input, features, vertical, horizontal, 1);
  }

  /** The convolution of one weight with its slice of the batch. */
  public Convolution withSingleWeight() {
    return new Convolution(
        input.with(0, input.dim(0) / weightCount), outputChannels, vertical, horizontal);
  }

  /**
   * The shape of one tensor. The weight is kernel height x kernel width x input channels x output
   * channels.
   */
  public Shape shape(Operand operand) {
    return switch (operand) {
      case INPUT -> input;
      case WEIGHT ->
          Shape.of(
              weightCount * vertical.size(), horizontal.size(), inputChannels(), outputChannels);
      case OUTPUT ->
          Shape.of(
              input.dim(0),
              vertical.computeOutputSize(input.dim(1)),
              horizontal.computeOutputSize(input.dim(2)),
              outputChannels);
    };
  }

  /** The number of input channels. */
  public int inputChannels() {
    return input.dim(3);
  }

  /** The number of input values in one patch. */
  public int patchSize() {
    return vertical.size() * horizontal.size() * inputChannels();
  }

  /** The number of multiplications of a direct convolution, for any of the three results. */
  public double countMultiplications() {
    return (double) countPositions() * patchSize() * outputChannels;
  }

  /** Whether it is the product of one row and a matrix. */
  public boolean isOneRow() {
    return input.size() == inputChannels() && patchSize() == inputChannels();
  }

  /** The number of output pixels in the whole batch. */
  public int countPositions() {
    return shape(Operand.OUTPUT).size() / outputChannels;
  }
}

package rectiflow.flows.sample;

import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.core.tensor.View;

/**
 * The values that inpainting keeps.
 *
 * @param values normalized rows
 * @param isKnown 1 for each value that is kept, and 0 for the others
 */
public record MaskedValues(Tensor values, Tensor isKnown) {
  /** Takes a mask of the values to generate, which broadcasts to the shape of the examples. */
  public static MaskedValues of(Tensor values, Shape examplesShape, Tensor mask) {
    if (!mask.shape().broadcast(examplesShape).equals(examplesShape)) {
      throw new InvalidInputException(
          "a mask of %s does not broadcast to examples of %s", mask.shape(), examplesShape);
    }
    if (IntStream.range(0, mask.shape().size())
        .anyMatch(i -> mask.get(i) != 0 && mask.get(i) != 1)) {
      throw new InvalidInputException(
          "a mask holds only 0, to keep a value, and 1, to generate it");
    }
    View broadcast = View.of(mask.shape()).broadcastTo(examplesShape);
    return new MaskedValues(
        values, Tensor.generate(values.shape(), i -> 1 - mask.get(broadcast.position(i))));
  }
}

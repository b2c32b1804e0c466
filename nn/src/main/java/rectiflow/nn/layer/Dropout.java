package rectiflow.nn.layer;

import java.util.Arrays;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.Node;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** Zeroes random values in training, and rescales the others to preserve the mean. */
public final class Dropout {
  private Dropout() {}

  /**
   * Drops each value with {@code probability}. The mask depends on the scope's name and on each
   * example's {@link Scope#getDropoutSeeds seed}.
   */
  public static Node apply(Scope scope, Node x, double probability) {
    if (!(probability >= 0 && probability < 1)) {
      throw new InvalidInputException("dropout probability must be in [0, 1), got %s", probability);
    }
    if (probability == 0 || !scope.isTraining()) {
      return x;
    }
    int[] perExample = x.shape().dims();
    Arrays.fill(perExample, 1, perExample.length, 1);
    RandomStream elementKeys = RandomStream.of(0, scope.name());
    Node uniform =
        scope
            .getDropoutSeeds(perExample[0])
            .reshape(Shape.of(perExample))
            .apply(
                ElementwiseOp.HASH,
                Node.constant(Tensor.generate(x.shape().dropBatchAxis(), elementKeys::uniform)));
    Node mask =
        uniform
            .apply(ElementwiseOp.MAXIMUM, Node.constant(probability))
            .apply(ElementwiseOp.EQUAL, uniform);
    return x.times(mask.times(1 / (1 - probability)));
  }
}

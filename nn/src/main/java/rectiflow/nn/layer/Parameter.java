package rectiflow.nn.layer;

import java.util.List;
import rectiflow.core.graph.Node;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/**
 * A named variable of a network.
 *
 * @param name its name in a weights file
 * @param variable its value, in the layout that the kernels use
 * @param fileOrder the permutation of the variable's axes that gives PyTorch's layout
 * @param initializer the distribution of its initial value
 * @param role what updates it
 */
public record Parameter(
    String name, Node variable, List<Integer> fileOrder, Initializer initializer, Role role) {
  /** What updates a parameter. */
  public enum Role {
    /** The optimizer. */
    TRAINED,
    /** Its layer, from the statistics of each batch. */
    STATISTIC,
    /** As a statistic, but a file stores it as an integer. */
    COUNT
  }

  /** The uniform distribution on [{@code mean - bound}, {@code mean + bound}). */
  public record Initializer(double mean, double bound) {
    /** A constant initial value. */
    public static Initializer constant(double value) {
      return new Initializer(value, 0);
    }
  }

  /** Its shape in a weights file. */
  public Shape fileShape() {
    return variable.shape().permute(getPermutation());
  }

  /** Converts a value from the variable's layout to the file's. */
  public Tensor toFileLayout(Tensor value) {
    return value.permute(getPermutation());
  }

  Tensor fromFileLayout(Tensor value) {
    return value.permute(Shape.inverse(getPermutation()));
  }

  Tensor initialize(long seed) {
    RandomStream random = RandomStream.of(seed, name);
    return Tensor.generate(
        fileShape(), i -> initializer.mean + initializer.bound * (2 * random.uniform(i) - 1));
  }

  private int[] getPermutation() {
    return fileOrder.stream().mapToInt(Integer::intValue).toArray();
  }
}

package rectiflow.flows.metric;

import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.coupling.MinibatchCoupler;

/** The exact 2-Wasserstein distance between two sets of points. */
public final class Wasserstein {
  private Wasserstein() {}

  /**
   * The mean squared distance under the optimal assignment of two equally large sets, in random
   * order.
   */
  public static double squared(Tensor first, Tensor second) {
    if (!first.shape().equals(second.shape())) {
      throw new InvalidInputException(
          "cannot compare sets of %s and %s", first.shape(), second.shape());
    }
    int count = first.shape().dim(0);
    int size = first.shape().size() / count;
    int[] assignment =
        new MinibatchCoupler(Coupling.optimalTransport(), count, size)
            .pair(
                first.toArray(), second.toArray(), new int[count], RandomStream.of(0, "unused"), 0);
    return IntStream.range(0, count * size)
            .mapToDouble(i ->
                Math.pow(
                    (double) second.get(i) - first.get(assignment[i / size] * size + i % size), 2))
            .sum()
        / count;
  }
}

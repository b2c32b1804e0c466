package rectiflow.flows.sample;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.DatasetChecks;
import rectiflow.flows.data.Source;
import rectiflow.nn.model.Network;

/** Samples start points. Point i depends only on the seed, on i and on the labels up to i. */
public final class SourceSampler {
  private SourceSampler() {}

  /** Samples noise, or examples of a source dataset without replacement. */
  public static Tensor sample(
      Network network, Source source, int count, IntUnaryOperator labels, long seed) {
    if (count < 1) {
      throw new InvalidInputException("the sample count must be at least 1, but got %d", count);
    }
    RandomStream random = RandomStream.of(seed, "sample");
    int size = network.shape().size();
    return Tensor.build(
        network.shape().batch(count),
        values -> {
          if (source.isGaussian()) {
            IntStream.range(0, count).forEach(i -> random.fillNormal(i, values, i * size, size));
            return;
          }
          Dataset examples = source.examples();
          DatasetChecks.checkShape(network, examples, "source");
          boolean isStratified = examples.classes() > 0 && network.classes() > 0;
          Map<Integer, List<Integer>> indicesByLabel =
              IntStream.range(0, examples.size())
                  .boxed()
                  .collect(
                      Collectors.groupingBy(index -> isStratified ? examples.label(index) : 0));
          Map<Integer, Integer> sampledCounts = new HashMap<>();
          for (int i = 0; i < count; i++) {
            int label = isStratified ? labels.applyAsInt(i) : 0;
            List<Integer> indices = indicesByLabel.get(label);
            if (indices == null) {
              throw new InvalidInputException(
                  "the source has no example of class %d to start from", label);
            }
            long position = sampledCounts.merge(label, 1, Integer::sum) - 1L;
            examples.read(indices.get(random.shuffled(position, indices.size())), values, i * size);
          }
        });
  }
}

package rectiflow.flows.eval;

import java.util.Comparator;
import java.util.Optional;
import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Source;
import rectiflow.flows.metric.Coverage;

/**
 * Real data as two disjoint shuffled sets. Scoring one against the other gives the baseline that a
 * perfect model would reach.
 *
 * @param train the whole training split
 * @param reference the training split, without any held-out examples
 * @param heldOut the test split, or else a part of the training split
 */
record EvaluationSplit(Dataset train, Dataset reference, Dataset heldOut) {
  private static final int DEFAULT_IMAGE_COUNT = 3_000;
  private static final int DEFAULT_VECTOR_COUNT = 2_000;
  private static final int MAX_HELD_OUT_IMAGE_COUNT = 2_000;

  /** Splits the data in the same way for every model and seed. */
  static EvaluationSplit of(Dataset train, Optional<Dataset> test) {
    Dataset shuffled = stratify(train.shuffle(0), train);
    Optional<Dataset> usableTest = test.filter(set -> set.size() >= Coverage.MIN_POINT_COUNT);
    if (usableTest.isPresent()) {
      return new EvaluationSplit(train, shuffled, stratify(usableTest.get().shuffle(0), train));
    }
    int heldOutCount =
        Math.min(
            train.size() / 2,
            train.shape().rank() == 3 ? MAX_HELD_OUT_IMAGE_COUNT : Integer.MAX_VALUE);
    return new EvaluationSplit(
        train,
        shuffled.select(train.size() - heldOutCount, i -> heldOutCount + i),
        shuffled.select(heldOutCount, i -> i));
  }

  boolean holdsImages() {
    return train.shape().rank() == 3;
  }

  /** A start point that was used twice would repeat a sample. */
  int getDefaultCount(Source source) {
    int count = Math.min(getMaxCount(), holdsImages() ? DEFAULT_IMAGE_COUNT : DEFAULT_VECTOR_COUNT);
    return source.isGaussian()
        ? count
        : Math.min(count, Math.max(source.examples().size(), Coverage.MIN_POINT_COUNT));
  }

  /** Scores depend on the number of examples, so samples may not outnumber either set. */
  private int getMaxCount() {
    return Math.min(Coupling.MAX_POINTS, Math.min(reference.size(), heldOut.size()));
  }

  void checkCount(int count, String dataName) {
    if (getMaxCount() < Coverage.MIN_POINT_COUNT) {
      throw new InvalidInputException(
          "evaluation needs at least %d examples, and %s has %d",
          2 * Coverage.MIN_POINT_COUNT, dataName, train.size());
    }
    if (count < Coverage.MIN_POINT_COUNT || count > getMaxCount()) {
      throw new InvalidInputException(
          "the sample count must be from %d to %d for %s, but got %d",
          Coverage.MIN_POINT_COUNT, getMaxCount(), dataName, count);
    }
  }

  /** The examples that samples are compared with. Sample i has the condition of example i. */
  Dataset getCounterparts() {
    return holdsImages() ? reference : heldOut;
  }

  /**
   * Orders examples so that every prefix has the class proportions of {@code population}. Random
   * proportions would dominate the errors of a good model.
   */
  private static Dataset stratify(Dataset examples, Dataset population) {
    if (examples.classes() == 0) {
      return examples;
    }
    int[] classSizes = new int[examples.classes()];
    IntStream.range(0, population.size()).forEach(i -> classSizes[population.label(i)]++);
    int[] seenCounts = new int[classSizes.length];
    double[] quantiles = new double[examples.size()];
    for (int i = 0; i < quantiles.length; i++) {
      int label = examples.label(i);
      quantiles[i] = (seenCounts[label]++ + 0.5) / classSizes[label];
    }
    int[] order =
        IntStream.range(0, quantiles.length)
            .boxed()
            .sorted(Comparator.comparingDouble(i -> quantiles[i]))
            .mapToInt(Integer::intValue)
            .toArray();
    return examples.select(order.length, i -> order[i]);
  }
}

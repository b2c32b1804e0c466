package rectiflow.flows.eval;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import rectiflow.core.backend.Backend;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.metric.Coverage;
import rectiflow.flows.metric.FeatureNetwork;
import rectiflow.flows.metric.Frechet;
import rectiflow.flows.metric.Nearest;
import rectiflow.flows.model.EnumNames;

/** Scores images in the features of a network that was trained on the reference examples. */
final class ImageScorer implements SampleScorer {
  private static final int MAX_REFERENCE_COUNT = 10_000;
  private static final int NEIGHBOR_COUNT = 16;

  private final FeatureNetwork network;
  private final EvaluationSplit split;
  private final int count;
  private final boolean hasClasses;
  private final Backend backend;
  private final Tensor referenceFeatures;

  /** Scores {@code count} images, and their accuracy if the model {@code hasClasses}. */
  ImageScorer(
      FeatureNetwork network,
      EvaluationSplit split,
      int count,
      boolean hasClasses,
      Backend backend) {
    this.network = network;
    this.split = split;
    this.count = count;
    this.hasClasses = hasClasses;
    this.backend = backend;
    int referenceCount = Math.min(split.reference().size(), Math.max(count, MAX_REFERENCE_COUNT));
    referenceFeatures =
        network
            .extractFeatures(split.reference().select(referenceCount, i -> i), backend)
            .features();
  }

  @Override
  public String describeMeasure() {
    return "the features of a "
        + EnumNames.format(network.architecture())
        + (network.classes() == 0 ? " autoencoder" : " classifier")
        + " trained on this data";
  }

  @Override
  public SequencedMap<String, Double> scoreSamples(Tensor samples) {
    FeatureNetwork.Output output =
        network.extractFeatures(Dataset.of(clipPixels(samples)), backend);
    SequencedMap<String, Double> scores = compareFeatures(output.features());
    addAccuracy(output, split.getCounterparts(), scores);
    return scores;
  }

  /**
   * A test split can differ from the training images by more than good samples do, so unused
   * training images replace it if there are enough. Accuracy is always that of held-out images.
   */
  @Override
  public SequencedMap<String, Double> scoreBaseline() {
    int usedCount = referenceFeatures.shape().dim(0);
    int unusedCount = split.reference().size() - usedCount;
    Dataset pool =
        unusedCount >= count
            ? split.reference().select(unusedCount, i -> usedCount + i)
            : split.heldOut();
    // An unconditional model's class proportions are random, so those of its baseline are too.
    Dataset examples = (hasClasses ? pool : pool.shuffle(1)).select(count, i -> i);
    SequencedMap<String, Double> scores =
        compareFeatures(network.extractFeatures(examples, backend).features());
    Dataset heldOut = split.heldOut().select(count, i -> i);
    addAccuracy(network.extractFeatures(heldOut, backend), heldOut, scores);
    return scores;
  }

  @Override
  public Optional<MemorizationStats> measureMemorization(Tensor samples) {
    Tensor images = clipPixels(samples);
    List<Nearest> nearest = Nearest.of(images, split.train(), backend);
    Stream<Integer> byDistance =
        IntStream.range(0, count)
            .boxed()
            .sorted(Comparator.comparingDouble(i -> nearest.get(i).distance()));
    // The closest tend to be the simplest images, so arbitrary ones follow them.
    List<Integer> indices =
        Stream.concat(byDistance.limit(NEIGHBOR_COUNT / 2), IntStream.range(0, count).boxed())
            .distinct()
            .limit(NEIGHBOR_COUNT)
            .toList();
    int shownCount = indices.size();
    return Optional.of(
        new MemorizationStats(
            computeMedianDistance(nearest),
            computeMedianDistance(
                Nearest.of(split.heldOut().stackFirst(count), split.reference(), backend)),
            Dataset.of(images).select(shownCount, indices::get).stackFirst(shownCount),
            split
                .train()
                .select(shownCount, i -> nearest.get(indices.get(i)).index())
                .stackFirst(shownCount)));
  }

  private void addAccuracy(
      FeatureNetwork.Output output, Dataset expected, Map<String, Double> scores) {
    if (hasClasses && network.classes() > 0) {
      long correctCount =
          IntStream.range(0, count)
              .filter(i -> output.labels().get(i) == expected.label(i))
              .count();
      scores.put("accuracy", (double) correctCount / count);
    }
  }

  private SequencedMap<String, Double> compareFeatures(Tensor features) {
    Coverage coverage = Coverage.of(referenceFeatures.slice(0, 0, count), features);
    SequencedMap<String, Double> scores = new LinkedHashMap<>();
    scores.put("frechet_distance", Frechet.distance(referenceFeatures, features));
    scores.put("precision", coverage.precision());
    scores.put("recall", coverage.recall());
    return scores;
  }

  private static double computeMedianDistance(List<Nearest> neighbors) {
    return neighbors.stream()
        .mapToDouble(Nearest::distance)
        .sorted()
        .toArray()[neighbors.size() / 2];
  }

  private static Tensor clipPixels(Tensor images) {
    return Tensor.generate(images.shape(), i -> Math.clamp(images.get(i), 0, 1));
  }
}

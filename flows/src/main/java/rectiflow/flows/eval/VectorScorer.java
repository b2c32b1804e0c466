package rectiflow.flows.eval;

import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.stream.IntStream;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.metric.Wasserstein;

/** Scores vectors by their exact W2 distance from held-out ones. */
record VectorScorer(EvaluationSplit split, int count) implements SampleScorer {
  /** One trial's W2 varies by tens of percent, with the number of points in each mode. */
  private static final int BASELINE_TRIAL_COUNT = 5;

  @Override
  public String describeMeasure() {
    return "exact W2 in the data's units";
  }

  @Override
  public SequencedMap<String, Double> scoreSamples(Tensor samples) {
    return toScores(computeSquaredDistance(samples));
  }

  @Override
  public SequencedMap<String, Double> scoreBaseline() {
    return toScores(
        IntStream.range(0, BASELINE_TRIAL_COUNT)
            .mapToObj(split.reference()::shuffle)
            .map(pool -> StratifiedSampler.matchLabels(pool, count, split.heldOut()::label))
            .mapToDouble(trial -> computeSquaredDistance(trial.stackFirst(count)))
            .average()
            .orElseThrow());
  }

  private double computeSquaredDistance(Tensor points) {
    return Wasserstein.squared(points, split.heldOut().stackFirst(count));
  }

  private static SequencedMap<String, Double> toScores(double squaredDistance) {
    SequencedMap<String, Double> scores = new LinkedHashMap<>();
    scores.put("w2", Math.sqrt(squaredDistance));
    scores.put("w2_squared", squaredDistance);
    return scores;
  }
}

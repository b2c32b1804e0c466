package rectiflow.flows.eval;

import java.util.Optional;
import java.util.SequencedMap;
import rectiflow.core.tensor.Tensor;

/** Scores samples against real data. Sample i has the condition of its real counterpart i. */
interface SampleScorer {
  /** What the scores are, in words. */
  String describeMeasure();

  /** Scores by name. The first is a distance, where lower is better. */
  SequencedMap<String, Double> scoreSamples(Tensor samples);

  /** The scores of equally many real examples. */
  SequencedMap<String, Double> scoreBaseline();

  /** How close samples are to training examples, if this scorer measures that. */
  default Optional<MemorizationStats> measureMemorization(Tensor samples) {
    return Optional.empty();
  }
}

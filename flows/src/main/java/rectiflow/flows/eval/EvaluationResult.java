package rectiflow.flows.eval;

import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.SequencedMap;
import rectiflow.flows.metric.Paths;
import rectiflow.flows.solver.SolverType;

/**
 * What an {@link Evaluator} measured.
 *
 * @param config what all scores have in common
 * @param measure what the scores are, in words
 * @param paths the straightness and the transport cost
 * @param primary the row of the model's default solver, or of the one that was chosen
 * @param quality all rows, by rising number of function evaluations
 * @param baseline the scores of real examples
 * @param memorization for images, how close the primary row's samples are to training examples
 */
public record EvaluationResult(
    Config config,
    String measure,
    Paths paths,
    Row primary,
    List<Row> quality,
    SequencedMap<String, Double> baseline,
    Optional<MemorizationStats> memorization) {
  /**
   * The settings behind each score.
   *
   * @param isGuidanceBuiltIn whether the model is a conditional student, with its pairs' guidance
   */
  public record Config(
      String dataName, int sampleCount, double guidance, boolean isGuidanceBuiltIn, long seed) {}

  /** The scores of one solver, by name. An adaptive solver has no step count. */
  public record Row(
      SolverType solver,
      OptionalInt stepCount,
      int evaluationCount,
      SequencedMap<String, Double> scores) {}
}

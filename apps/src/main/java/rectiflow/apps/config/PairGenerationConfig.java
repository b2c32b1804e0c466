package rectiflow.apps.config;

import java.util.Optional;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Flow;
import rectiflow.flows.Sampler;
import rectiflow.flows.model.CustomParts;
import rectiflow.flows.model.FlowMetadata;
import rectiflow.flows.model.SamplingConfig;
import rectiflow.flows.objective.TimeDistribution;
import rectiflow.flows.objective.Times;
import rectiflow.flows.solver.Solver;
import rectiflow.flows.solver.SolverType;

/**
 * How a reflowed or distilled run gets its pairs from its teacher.
 *
 * @param roundCount the number of reflow rounds
 * @param reusesPairs whether it copies the pairs that the teacher was trained on
 * @param count the pairs to generate in each round
 * @param timeFraction the largest fraction of a budget in minutes that generating them may take
 * @param invertedFraction the fraction of pairs that come from inverting real examples
 * @param sampling how the teacher is sampled
 * @param laterSampling how each round is sampled as the teacher of the next
 */
public record PairGenerationConfig(
    int roundCount,
    boolean reusesPairs,
    int count,
    double timeFraction,
    double invertedFraction,
    SamplingConfig sampling,
    SamplingConfig laterSampling) {
  /** The default number of midpoint steps for pairs of images. */
  public static final int IMAGE_STEP_COUNT = 4;

  /** The same for vectors. */
  public static final int VECTOR_STEP_COUNT = 16;

  private static final SamplingConfig UNUSED = new SamplingConfig(SolverType.EULER, 0, 1);

  /** For a run that trains on a dataset. */
  public static final PairGenerationConfig NONE =
      new PairGenerationConfig(1, false, 0, 0, 0, UNUSED, UNUSED);

  /** How a model that was trained at {@code times} generates pairs, given the user's choices. */
  public static SamplingConfig resolveSampling(
      FlowMetadata teacher, Times times, Optional<SolverType> solver, Optional<Integer> stepCount) {
    // A few second-order steps give many good pairs, but only along a smooth velocity field.
    boolean isSmooth =
        teacher.flow().create(CustomParts.NONE, teacher.schema().shape().size()).hasSmoothVelocity()
            && TimeDistribution.findGridSize(times).isEmpty();
    SamplingConfig defaults =
        isSmooth
            ? new SamplingConfig(
                SolverType.MIDPOINT,
                teacher.schema().describesImages() ? IMAGE_STEP_COUNT : VECTOR_STEP_COUNT,
                teacher.sampling().guidance())
            : teacher.sampling();
    SolverType type = solver.orElse(defaults.solver());
    return new SamplingConfig(
        type, stepCount.orElse(defaults.getStepCount(type)), defaults.guidance());
  }

  PairGenerationConfig selectRound(int round) {
    SamplingConfig selected = round == 1 ? sampling : laterSampling;
    return new PairGenerationConfig(
        1, reusesPairs, count, timeFraction, invertedFraction, selected, selected);
  }

  /** Creates a sampler of the teacher that generates these pairs. */
  public Sampler createSampler(Flow teacher) {
    Solver solver = sampling.createSolver();
    if (solver.isStochastic()) {
      throw new InvalidInputException(
          "the SDE does not map a start point to one sample, so it cannot generate pairs; choose another --pair-solver");
    }
    if (invertedFraction > 0) {
      teacher.formulation().requireVelocity("--inverted");
    }
    return teacher.sampler().solver(solver).guidance(sampling.guidance());
  }
}

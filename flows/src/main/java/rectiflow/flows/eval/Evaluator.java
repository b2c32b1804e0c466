package rectiflow.flows.eval;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.DoubleConsumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.Flow;
import rectiflow.flows.Sampler;
import rectiflow.flows.Solution;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.DatasetChecks;
import rectiflow.flows.metric.FeatureArchitecture;
import rectiflow.flows.metric.FeatureNetwork;
import rectiflow.flows.metric.Paths;
import rectiflow.flows.solver.Solver;
import rectiflow.flows.solver.SolverType;

/**
 * Samples a flow with several solvers, from the same start points, and scores each result against
 * real data. Each setter returns this.
 */
public final class Evaluator {
  /** All states of the measured trajectories are in memory at once. */
  private static final int TRAJECTORY_VALUE_COUNT = 100_000;

  private static final int MIN_TRAJECTORY_COUNT = 4;

  private final Flow flow;
  private final Dataset train;
  private Optional<Dataset> test = Optional.empty();
  private String dataName = "the dataset";
  private List<String> classNames = List.of();
  private @Nullable Integer sampleCount;
  private SolverSpec primarySolver;
  private List<SolverSpec> curve;
  private OptionalInt trajectoryStepCount;
  private double guidance;
  private long seed;
  private final Sampler sampler;
  private Function<Dataset, FeatureNetwork> featureNetworks;

  private Evaluator(Flow flow, Dataset train) {
    this.flow = flow;
    this.train = train;
    sampler = flow.sampler();
    primarySolver = SolverSpec.of(flow.sampling().solver(), flow.sampling().steps());
    guidance = flow.sampling().guidance();
    trajectoryStepCount = flow.formulation().objective().getFixedStepCount();
    curve =
        flow.schema().describesImages()
            ? createEulerSolvers(List.of(1, 2, 4, 8))
            : Stream.concat(
                    createEulerSolvers(List.of(1, 2, 4, 8, 16)).stream(),
                    Stream.of(SolverSpec.of(SolverType.RK45, 0)))
                .toList();
    featureNetworks =
        examples ->
            FeatureNetwork.train(FeatureArchitecture.STRIDED, examples, flow.backend(), _ -> {});
  }

  /** Evaluates a flow against its training data, or against other data of the same kind. */
  public static Evaluator of(Flow flow, Dataset train) {
    return new Evaluator(flow, train);
  }

  /** The held-out examples; by default a part of the training data. */
  public Evaluator testSet(Dataset examples) {
    test = Optional.of(examples);
    return this;
  }

  /** The data's name in results, and the name of each of its labels, to match with the model's. */
  public Evaluator names(String name, List<String> namesOfClasses) {
    dataName = name;
    classNames = List.copyOf(namesOfClasses);
    return this;
  }

  /**
   * The samples behind each score; by default 3,000 images or 2,000 vectors, if the data has them.
   */
  public Evaluator count(int value) {
    sampleCount = value;
    return this;
  }

  /** The solver of the primary row; by default the model's own. */
  public Evaluator solver(SolverSpec value) {
    sampler.solver(value.solver());
    primarySolver = value;
    return this;
  }

  /** The Euler step counts of the other rows. Those that the model does not support are skipped. */
  public Evaluator curve(List<Integer> stepCounts) {
    curve = createEulerSolvers(stepCounts);
    return this;
  }

  /** Measures straightness along this many Euler steps, for a model trained at only those times. */
  public Evaluator trajectorySteps(int stepCount) {
    trajectoryStepCount = OptionalInt.of(stepCount);
    return this;
  }

  /** The classifier-free guidance scale; by default the model's own. */
  public Evaluator guidance(double scale) {
    sampler.guidance(scale);
    guidance = scale;
    return this;
  }

  /** The seed of the samples; by default 0. */
  public Evaluator seed(long value) {
    seed = value;
    return this;
  }

  /** The most samples that are computed together. */
  public Evaluator batch(int size) {
    sampler.batch(size);
    return this;
  }

  /** Reports the completed fraction of each solver's sampling. */
  public Evaluator onProgress(DoubleConsumer listener) {
    sampler.onProgress(listener);
    return this;
  }

  /** Provides the feature network for the reference images; by default one is trained on them. */
  public Evaluator featureNetwork(Function<Dataset, FeatureNetwork> provider) {
    featureNetworks = provider;
    return this;
  }

  /** Samples and scores. */
  public EvaluationResult evaluate() {
    DatasetChecks.checkShape(flow.network(), train, "data in " + dataName);
    EvaluationSplit split = EvaluationSplit.of(train, test);
    int count =
        Objects.requireNonNullElseGet(
            sampleCount, () -> split.getDefaultCount(flow.formulation().source()));
    split.checkCount(count, dataName);
    copyConditions(split.getCounterparts(), count);
    boolean hasClasses = flow.schema().hasClasses();
    SampleScorer scorer =
        split.holdsImages()
            ? new ImageScorer(
                featureNetworks.apply(split.reference()), split, count, hasClasses, flow.backend())
            : new VectorScorer(split, count);

    Tensor starts = sampler.seed(seed).startPoints(count);
    Solution primary = sampler.solver(primarySolver.solver()).solve(starts);
    Optional<MemorizationStats> memorization = scorer.measureMemorization(primary.result());
    List<EvaluationResult.Row> rows =
        new ArrayList<>(List.of(createRow(primarySolver, primary, scorer)));
    for (SolverSpec spec : new LinkedHashSet<>(curve)) {
      if (!spec.equals(primarySolver)
          && flow.formulation().findSolverConflict(spec.solver()).isEmpty()) {
        rows.add(createRow(spec, sampler.solver(spec.solver()).solve(starts), scorer));
      }
    }
    return new EvaluationResult(
        new EvaluationResult.Config(
            dataName,
            count,
            guidance,
            flow.formulation().objective().needsPairs() && hasClasses,
            seed),
        scorer.describeMeasure(),
        measurePaths(starts),
        rows.getFirst(),
        rows.stream()
            .sorted(Comparator.comparingInt(EvaluationResult.Row::evaluationCount))
            .toList(),
        scorer.scoreBaseline(),
        memorization);
  }

  private void copyConditions(Dataset counterparts, int count) {
    if (!flow.network().conditionShapes().isEmpty()) {
      sampler.conditions(
          counterparts.conditions().stream()
              .map(rows -> rows.stackFirst(count))
              .toArray(Tensor[]::new));
    }
    if (!flow.schema().hasClasses() || counterparts.classes() == 0) {
      return;
    }
    boolean matchesByName = !classNames.isEmpty() && flow.schema().hasNames();
    try {
      sampler.labels(
          IntStream.range(0, count)
              .map(counterparts::label)
              .map(label -> matchesByName ? flow.schema().findLabel(classNames.get(label)) : label)
              .toArray());
    } catch (InvalidInputException exception) {
      throw new InvalidInputException(
          "%s has other classes than the model: %s",
          dataName, String.valueOf(exception.getMessage()));
    }
  }

  private static EvaluationResult.Row createRow(
      SolverSpec spec, Solution solution, SampleScorer scorer) {
    return new EvaluationResult.Row(
        spec.type(),
        spec.solver().isAdaptive() ? OptionalInt.empty() : OptionalInt.of(spec.solver().steps()),
        solution.evaluations(),
        scorer.scoreSamples(solution.result()));
  }

  private Paths measurePaths(Tensor starts) {
    Solver accurateSolver =
        flow.schema().describesImages() ? Solver.euler(32) : Solver.midpoint(64);
    Solver solver =
        trajectoryStepCount.isPresent()
            ? Solver.euler(trajectoryStepCount.getAsInt())
            : accurateSolver;
    int count =
        Math.clamp(
            TRAJECTORY_VALUE_COUNT / flow.network().shape().size(),
            MIN_TRAJECTORY_COUNT,
            starts.shape().dim(0));
    return Paths.of(sampler.solver(solver).trajectory(starts.slice(0, 0, count), solver.steps()));
  }

  private static List<SolverSpec> createEulerSolvers(List<Integer> stepCounts) {
    return stepCounts.stream()
        .map(stepCount -> SolverSpec.of(SolverType.EULER, stepCount))
        .toList();
  }
}

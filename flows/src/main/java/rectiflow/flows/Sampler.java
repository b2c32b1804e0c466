package rectiflow.flows;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.DoubleConsumer;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.batch.Communicator;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.data.Pairs;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.model.SamplingConfig;
import rectiflow.flows.model.VelocityModel;
import rectiflow.flows.sample.BatchedIntegrator;
import rectiflow.flows.sample.LatentInterpolation;
import rectiflow.flows.sample.LogLikelihood;
import rectiflow.flows.sample.MaskedValues;
import rectiflow.flows.sample.SampleConditions;
import rectiflow.flows.sample.SourceSampler;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.Network;

/**
 * Samples, inverts and scores with a flow; each setter returns this. With a fixed-step solver,
 * result i depends on the seed and on i, and not on the batch size or the count, except for
 * rounding on a GPU.
 *
 * <p>Examples are stacked along a first axis. Data, and start points from a source dataset, are in
 * the data's units and not clipped. Start points of a Gaussian source are standard normal.
 */
public final class Sampler {
  private final VelocityModel model;
  private final Network network;
  private final Formulation formulation;
  private final SamplingConfig defaults;
  private @Nullable Solver solver;
  private @Nullable Double guidance;
  private @Nullable IntUnaryOperator labels;
  private List<Tensor> conditions = List.of();
  private @Nullable Long seed;
  private int maxBatchSize;
  private Team team = Team.ALONE;
  private DoubleConsumer progressListener = _ -> {};

  Sampler(VelocityModel model, SamplingConfig defaults) {
    this.model = model;
    this.defaults = defaults;
    network = model.network();
    formulation = model.formulation();
    maxBatchSize = model.getDefaultBatchSize();
  }

  /** The solver. The default is the model's own, and RK45 for inversion and likelihood. */
  public Sampler solver(Solver value) {
    formulation.checkSolver(value);
    solver = value;
    return this;
  }

  /**
   * The classifier-free guidance scale: 1 is the conditional model, 0 the unconditional one, and
   * more than 1 trades diversity for fidelity. The default is the model's own, and 1 for likelihood
   * and interpolation.
   */
  public Sampler guidance(double scale) {
    formulation.checkGuidance(scale, network);
    guidance = scale;
    return this;
  }

  /** Gives every example this class. By default sample i has class i mod K. */
  public Sampler label(int label) {
    checkLabel(label);
    labels = _ -> label;
    return this;
  }

  /** Gives each example its own class. */
  public Sampler labels(int... values) {
    int[] copy = values.clone();
    Arrays.stream(copy).forEach(this::checkLabel);
    labels =
        index -> {
          if (index >= copy.length) {
            throw new InvalidInputException(
                "there are more examples than the %d labels", copy.length);
          }
          return copy[index];
        };
    return this;
  }

  /** The class of the example with this index. */
  public int getLabel(int index) {
    return labels == null ? index % Math.max(1, network.classes()) : labels.applyAsInt(index);
  }

  /**
   * A tensor for each of the network's vector or image conditions, in the data's units. It stacks a
   * condition for each example, or a single one for all.
   */
  public Sampler conditions(Tensor... values) {
    List<Shape> shapes =
        Arrays.stream(values).map(tensor -> tensor.shape().dropBatchAxis()).toList();
    if (!shapes.equals(network.conditionShapes())) {
      throw new InvalidInputException(
          "the network takes conditions of shapes %s, with N = 1 or the sample count, but got %s",
          network.conditionShapes().stream().map(shape -> "Nx" + shape).toList(),
          Arrays.stream(values).map(Tensor::shape).toList());
    }
    if (!Arrays.stream(values).allMatch(Tensor::isFinite)) {
      throw new InvalidInputException("the conditions hold NaN or infinity");
    }
    conditions = List.of(values);
    return this;
  }

  /** Makes results reproducible. Without a seed, every call uses fresh random numbers. */
  public Sampler seed(long value) {
    seed = value;
    return this;
  }

  /** The most examples that are computed together. The default suits the shape and the device. */
  public Sampler batch(int size) {
    if (size < 1) {
      throw new InvalidInputException("the batch size must be at least 1, but got %d", size);
    }
    maxBatchSize = size;
    return this;
  }

  /** Shards the examples among processes, each of which receives all results. */
  public Sampler team(Team value) {
    team = value;
    return this;
  }

  /** Reports the completed fraction after every step. */
  public Sampler onProgress(DoubleConsumer listener) {
    progressListener = listener;
    return this;
  }

  /** Generates samples. */
  public Tensor draw(int count) {
    return solve(startPoints(count)).result();
  }

  /** Generates samples with their start points, for reflow or distillation. */
  public Pairs pairs(int count) {
    return pairsStartingAt(startPoints(count));
  }

  /** As {@link #pairs}, but from the given start points. */
  public Pairs pairsStartingAt(Tensor starts) {
    return createPairs(starts, solve(starts).result());
  }

  /** As {@link #pairs}, but by inverting real examples. */
  public Pairs pairsEndingAt(Tensor data) {
    return createPairs(invert(data).result(), data);
  }

  private Pairs createPairs(Tensor starts, Tensor ends) {
    int count = ends.shape().dim(0);
    Dataset examples =
        Dataset.of(ends)
            .withConditions(
                conditions.stream()
                    .map(rows -> SampleConditions.selectRows(rows, count))
                    .toArray(Dataset[]::new));
    int[] pairLabels = IntStream.range(0, count).map(this::getLabel).toArray();
    return new Pairs(
        Dataset.of(starts),
        network.classes() == 0 ? examples : examples.withLabels(pairLabels, network.classes()));
  }

  /** The points from which {@link #draw} starts. */
  public Tensor startPoints(int count) {
    return SourceSampler.sample(
        network, formulation.source(), count, this::getLabel, resolveSeed());
  }

  /** Integrates from the given start points to the data. */
  public Solution solve(Tensor start) {
    return integrateForward(start, 1, null);
  }

  /**
   * As {@link #solve}, with the start and at most {@code frameCount} states, in the data's units.
   */
  public Solution trajectory(Tensor start, int frameCount) {
    return prependStart(start, integrateForward(start, frameCount, null));
  }

  /**
   * Generates the values at which a mask is 1, and keeps those at which it is 0. The mask
   * broadcasts over the examples, so it may be one height x width plane. The network sees the kept
   * values at the current noise level, which approximates sampling conditioned on them.
   */
  public Solution inpaint(Tensor examples, Tensor mask) {
    Solution solution = inpaint(examples, mask, 1);
    return new Solution(List.of(solution.result()), solution.evaluations());
  }

  /** As {@link #inpaint(Tensor, Tensor)}, with the states that {@link #trajectory} gives. */
  public Solution inpaint(Tensor examples, Tensor mask, int frameCount) {
    formulation.requireVelocity("inpainting");
    if (!formulation.hasScore()) {
      throw new InvalidInputException(
          "inpainting needs flow matching with a Gaussian source, independent pairs, and a linear, cosine, vp or ve path");
    }
    MaskedValues known =
        MaskedValues.of(normalize(examples, formulation.normalizer()), examples.shape(), mask);
    Tensor start = startPoints(examples.shape().dim(0));
    Solution solution = prependStart(start, integrateForward(start, frameCount, known));
    Tensor generated = solution.result();
    List<Tensor> states = new ArrayList<>(solution.states());
    states.set(
        states.size() - 1,
        Tensor.generate(
            generated.shape(), i -> (known.isKnown().get(i) == 1 ? examples : generated).get(i)));
    return new Solution(List.copyOf(states), solution.evaluations());
  }

  /**
   * Generates {@code count} examples from {@code first} to {@code last}, both included. It inverts
   * the two and interpolates their start points: spherically for a Gaussian source, and otherwise
   * linearly. A conditional model needs one {@link #label} and condition, or a guidance of 0.
   */
  public Solution interpolate(Tensor first, Tensor last, int count) {
    if (count < 2) {
      throw new InvalidInputException(
          "interpolation needs a count of at least 2, but got %d", count);
    }
    Shape shape = network.shape();
    if (!first.shape().equals(shape) || !last.shape().equals(shape)) {
      throw new InvalidInputException(
          "both examples must have shape %s, but have %s and %s",
          shape, first.shape(), last.shape());
    }
    double scale = requireNonNullElse(guidance, 1.0);
    if (scale != 0
        && (IntStream.range(0, count).map(this::getLabel).distinct().count() > 1
            || conditions.stream().anyMatch(rows -> rows.shape().dim(0) > 1))) {
      throw new InvalidInputException(
          "interpolation follows the flow of one class and condition; choose one, or a guidance of 0");
    }
    Tensor ends =
        Tensor.generate(
            shape.batch(2), i -> (i < shape.size() ? first : last).get(i % shape.size()));
    Solution inverted = integrateBackward(normalize(ends, formulation.normalizer()), scale);
    Tensor starts =
        formulation.source().isGaussian()
            ? LatentInterpolation.slerp(inverted.result(), count)
            : LatentInterpolation.lerp(inverted.result(), count);
    Solution solution =
        integrate(starts, requireNonNullElse(solver, Solver.rk45()), scale, false, 1, null);
    return new Solution(
        List.of(denormalize(solution.result(), formulation.normalizer())),
        inverted.evaluations() + solution.evaluations());
  }

  /** Integrates backward, to the start points that give these examples. */
  public Solution invert(Tensor data) {
    return integrateBackward(
            normalize(data, formulation.normalizer()),
            requireNonNullElse(guidance, defaults.guidance()))
        .mapStates(state -> denormalize(state, getSourceNormalizer()));
  }

  /** The log density of each example given its condition, in nats and in the data's units. */
  public Solution logLikelihood(Tensor data) {
    LogLikelihood.requireDensity(formulation);
    return integrateBackward(
            LogLikelihood.augmentStates(normalize(data, formulation.normalizer())),
            requireNonNullElse(guidance, 1.0))
        .mapStates(states -> LogLikelihood.computeLogDensities(states, formulation));
  }

  private Solution prependStart(Tensor start, Solution solution) {
    Tensor first = denormalize(normalize(start, getSourceNormalizer()), formulation.normalizer());
    return new Solution(
        Stream.concat(Stream.of(first), solution.states().stream()).toList(),
        solution.evaluations());
  }

  private Solution integrateForward(Tensor start, int frameCount, @Nullable MaskedValues known) {
    Solver method = Objects.requireNonNullElseGet(solver, defaults::createSolver);
    return integrate(
            normalize(start, getSourceNormalizer()),
            method,
            requireNonNullElse(guidance, defaults.guidance()),
            false,
            Math.clamp(frameCount, 1, method.steps()),
            known)
        .mapStates(state -> denormalize(state, formulation.normalizer()));
  }

  private Solution integrateBackward(Tensor rows, double scale) {
    formulation.requireVelocity("inversion");
    Solver method = requireNonNullElse(solver, Solver.rk45());
    if (method.isStochastic()) {
      throw new InvalidInputException(
          "the SDE cannot be integrated backwards; choose another solver");
    }
    if (network.classes() > 0 && labels == null && scale != 0) {
      throw new InvalidInputException(
          "a conditional model needs the examples' classes, or a guidance of 0 to ignore them");
    }
    return integrate(rows, method, scale, true, 1, null);
  }

  private Solution integrate(
      Tensor rows,
      Solver method,
      double scale,
      boolean isBackward,
      int intervalCount,
      @Nullable MaskedValues known) {
    formulation.checkSolver(method);
    formulation.checkGuidance(scale, network);
    if (conditions.size() < network.conditionShapes().size() && scale != 0) {
      throw new InvalidInputException(
          "this model needs conditions of shapes %s; set them with Sampler.conditions, or use a guidance of 0",
          network.conditionShapes());
    }
    BatchedIntegrator.Result result =
        new BatchedIntegrator(
                model,
                method,
                scale,
                SampleConditions.create(
                    this::getLabel,
                    conditions,
                    formulation.conditionNormalizers(),
                    rows.shape().dim(0)),
                resolveSeed(),
                maxBatchSize,
                createCommunicator(),
                progressListener,
                known)
            .integrate(rows, isBackward, intervalCount);
    return new Solution(result.states(), result.evaluationCount());
  }

  private long resolveSeed() {
    return seed == null
        ? createCommunicator().broadcast(ThreadLocalRandom.current().nextLong())
        : seed;
  }

  private Communicator createCommunicator() {
    return new Communicator(team.rank(), team.size(), team::sum);
  }

  private Normalizer getSourceNormalizer() {
    return formulation.source().isGaussian()
        ? Normalizer.of(new double[] {0}, new double[] {1 / formulation.path().sourceScale()})
        : formulation.normalizer();
  }

  private Tensor normalize(Tensor examples, Normalizer normalizer) {
    Shape shape = examples.shape();
    boolean isColumn = shape.rank() == 1 && network.shape().size() == 1;
    if (!isColumn && (shape.rank() == 0 || !shape.dropBatchAxis().equals(network.shape()))) {
      throw new InvalidInputException(
          "the examples must have shape Nx%s, but have %s", network.shape(), shape);
    }
    return normalizer.normalizeRows(examples);
  }

  private Tensor denormalize(Tensor rows, Normalizer normalizer) {
    return normalizer.denormalizeRows(rows).reshape(network.shape().batch(rows.shape().dim(0)));
  }

  private void checkLabel(int label) {
    if (label < 0 || label >= network.classes()) {
      throw new InvalidInputException(
          "there is no class %d in a model with %d classes", label, network.classes());
    }
  }
}

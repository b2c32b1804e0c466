package rectiflow.flows;

import java.util.Collections;
import rectiflow.core.backend.Backend;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.coupling.CouplingType;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.data.Source;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.model.SamplingConfig;
import rectiflow.flows.model.VelocityModel;
import rectiflow.flows.objective.Distillation;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.objective.Reflow;
import rectiflow.flows.objective.Times;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.Prediction;
import rectiflow.flows.schema.Schema;
import rectiflow.flows.solver.ProbabilityFlow;
import rectiflow.flows.train.TestLoss;
import rectiflow.nn.model.Network;
import rectiflow.nn.weights.Weights;

/**
 * A trained model that transports a source to the data. It is immutable, and usable while its
 * backend is open.
 *
 * {@snippet :
 * try (Backend backend = Backend.best()) {
 *   Flow flow = Flow.training(new ClassicUNet(data.shape(), data.classes(), 32))
 *       .coupling(Coupling.optimalTransport())
 *       .fit(data, Budget.minutes(10), backend);
 *   Tensor sevens = flow.sampler().solver(Solver.heun(20)).guidance(2).label(7).draw(64);
 * }
 * }
 *
 * @param network the architecture
 * @param weights the weights and running statistics, which must match the network
 * @param formulation what the network's output means
 * @param schema the names of its classes and columns
 * @param sampling its default solver and guidance
 * @param backend where it computes
 */
public record Flow(
    Network network,
    Weights weights,
    Formulation formulation,
    Schema schema,
    SamplingConfig sampling,
    Backend backend) {
  /** Checks the other components against the network. */
  public Flow {
    network.parameters().check(weights);
    schema = schema.adaptTo(network);
    formulation.checkNormalizers(network);
  }

  /** A flow with generated names, and the sampling defaults of its formulation. */
  public Flow(Network network, Weights weights, Formulation formulation, Backend backend) {
    this(
        network,
        weights,
        formulation,
        Schema.createUnnamed(network),
        Defaults.of(network.shape(), formulation, false)
            .getSampling(formulation.objective(), Times.uniform()),
        backend);
  }

  /** Creates the settings for training a network. */
  public static Training training(Network network) {
    return new Training(network);
  }

  /** The flow of a velocity field that needs no training, such as a {@link ProbabilityFlow}. */
  public static Flow of(Network velocity, Backend backend) {
    Formulation formulation =
        new Formulation(
            FlowPath.linear(),
            Prediction.VELOCITY,
            Coupling.independent(),
            Source.gaussian(),
            Normalizer.IDENTITY,
            Collections.nCopies(velocity.conditionShapes().size(), Normalizer.IDENTITY),
            true,
            Objective.flow());
    return new Flow(velocity, velocity.parameters().initialize(0), formulation, backend);
  }

  /** Creates the settings for sampling, inversion and likelihood. */
  public Sampler sampler() {
    return new Sampler(toVelocityModel(), sampling);
  }

  /**
   * Creates the settings for reflow: further training from these weights, on the straight lines
   * between this flow's {@link Sampler#pairs}. The result needs fewer steps for the same samples.
   *
   * {@snippet :
   * Pairs pairs = flow.sampler().pairs(100_000);
   * Flow straight = flow.reflow().fit(pairs, Budget.steps(10_000), backend);
   * Flow oneStep = straight.distill(1).fit(pairs, Budget.steps(5_000), backend);
   * }
   */
  public Training reflow() {
    return createStudent(new Reflow());
  }

  /** As {@link #reflow}, but for a generator that takes exactly {@code stepCount} Euler steps. */
  public Training distill(int stepCount) {
    return createStudent(new Distillation(stepCount));
  }

  /**
   * As {@link #reflow}, for any objective that {@linkplain Objective#needsPairs trains on pairs}.
   * The pairs have the teacher's guidance built in, so no label is dropped.
   */
  public Training createStudent(Objective objective) {
    // A paired source still ties each start point to its class.
    boolean isPaired = formulation.coupling().type() == CouplingType.PAIRED;
    return new Training(network)
        .schema(schema)
        .initialWeights(weights)
        .labelDropout(0)
        .formulation(
            new Formulation(
                FlowPath.linear(),
                Prediction.VELOCITY,
                isPaired ? Coupling.paired() : Coupling.independent(),
                formulation.source(),
                formulation.normalizer(),
                formulation.conditionNormalizers(),
                false,
                objective));
  }

  /**
   * The squared training loss, with no label dropout and no custom time weight. The examples,
   * source points and times are the same on every call, so results are comparable.
   *
   * @param maxCount the most examples to use
   * @param couplingSize the coupling batch size, as in training
   */
  public double testLoss(Dataset data, int maxCount, int couplingSize) {
    return testLoss(data, maxCount, couplingSize, Integer.MAX_VALUE);
  }

  /** The same loss, with at most {@code maxBatchSize} examples in memory at once. */
  public double testLoss(Dataset data, int maxCount, int couplingSize, int maxBatchSize) {
    VelocityModel model = toVelocityModel();
    int count = Math.min(maxCount, data.size());
    int batchSize = Math.min(Math.min(count, maxBatchSize), model.getDefaultBatchSize());
    return TestLoss.compute(model, data, count, batchSize, couplingSize);
  }

  private VelocityModel toVelocityModel() {
    return new VelocityModel(network, weights, formulation, backend);
  }
}

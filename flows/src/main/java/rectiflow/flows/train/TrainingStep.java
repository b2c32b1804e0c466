package rectiflow.flows.train;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.autodiff.Gradients;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.objective.Batch;
import rectiflow.flows.objective.LossContext;
import rectiflow.flows.objective.Objective;
import rectiflow.nn.layer.Parameter;
import rectiflow.nn.layer.ParameterSet;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.optim.ExponentialMovingAverage;
import rectiflow.nn.optim.GradientClipping;
import rectiflow.nn.optim.Optimizer;

/**
 * The graph of one micro-batch: loss, gradients, optimizer and EMA. All micro-batches run the same
 * program, so nothing leaves a GPU between them, and only the last updates the weights. In
 * data-parallel training, a second graph updates them after the all-reduce.
 */
public final class TrainingStep {
  /** The second graph of data-parallel training, and the buffer that carries its gradients. */
  public record OptimizerGraph(GradientBucket bucket, Graph graph) {}

  public final ParameterSet parameters = new ParameterSet();

  /** The EMA weights, if the objective reads them; otherwise empty. */
  public final ParameterSet emaParameters = new ParameterSet();

  public final Node learningRate = Node.input(Shape.SCALAR);
  public final Node emaUpdateWeight = Node.input(Shape.SCALAR);
  public final Node isLastMicroBatch = Node.input(Shape.SCALAR);
  public final int microBatchCount;
  public final Batch batch;

  /** This micro-batch's contribution to the batch's mean loss. */
  public final Node loss;

  public final ExponentialMovingAverage ema;
  public final TrainerState state;
  public final Graph graph;
  public final Optional<OptimizerGraph> optimizerGraph;

  /** The updates of batch norm's running statistics, which are not in {@link #graph}. */
  public final List<Graph.Update> statistics;

  /** Builds the graphs for micro-batches of at most {@code maxMicroBatchSize} examples. */
  public TrainingStep(TrainingSpec spec, int maxMicroBatchSize) {
    Objective objective = spec.formulation().objective();
    OptimizationConfig config = spec.optimization();
    int shardSize = spec.getShard().count();
    boolean hasEma = config.emaDecay() > 0;
    microBatchCount = Math.ceilDiv(shardSize, maxMicroBatchSize);
    Scope scope =
        objective.usesTrainingMode() ? Scope.training(parameters) : Scope.inference(parameters);
    batch = Batch.createInputs(spec.network(), Math.ceilDiv(shardSize, microBatchCount), scope);
    Scope emaScope = scope.withParameters(hasEma ? emaParameters : parameters);
    loss =
        computeWeightedLosses(
                objective, new LossContext(batch, spec.network(), scope, emaScope, config.loss()))
            .sumTo(Shape.SCALAR)
            .times(1.0 / spec.batch().size());
    statistics = scope.statistics();

    List<Graph.Update> accumulations = new ArrayList<>();
    List<Node> gradients = Gradients.of(loss, parameters.getTrainableVariables());
    // A gradient that the loss does not reach is a constant, while any other depends on the batch.
    if (!Node.sortTopologically(gradients).contains(batch.weight())) {
      throw new InvalidInputException(
          "the loss of the objective '%s' depends on no trainable parameter; it needs a prediction that is not detached",
          objective.getName());
    }
    if (microBatchCount > 1) {
      gradients =
          gradients.stream().map(gradient -> accumulateGradient(gradient, accumulations)).toList();
    }
    Optional<GradientBucket> bucket =
        spec.communicator().size() > 1
            ? Optional.of(GradientBucket.of(gradients))
            : Optional.empty();
    gradients = bucket.map(GradientBucket::reducedGradients).orElse(gradients);
    if (config.clipNorm() > 0) {
      gradients = GradientClipping.clipByNorm(gradients, config.clipNorm());
    }
    Optimizer.Updates optimizer =
        config
            .optimizer()
            .step(parameters.getTrainableVariables(), gradients, learningRate, isLastMicroBatch);
    ema =
        new ExponentialMovingAverage(
            hasEma ? optimizer.weights() : List.of(), emaUpdateWeight, mapEmaVariables());
    List<Graph.Update> updates =
        Stream.concat(optimizer.all().stream(), ema.updates().stream()).toList();
    graph =
        bucket.isPresent()
            ? new Graph(List.of(loss, bucket.get().localSum()), accumulations)
            : new Graph(
                List.of(loss), Stream.concat(accumulations.stream(), updates.stream()).toList());
    optimizerGraph =
        bucket.map(buffer -> new OptimizerGraph(buffer, new Graph(List.of(), updates)));
    state = new TrainerState(parameters, optimizer, ema);
  }

  /** Any other shape of losses would broadcast against the weights, and give a wrong mean. */
  static Node computeWeightedLosses(Objective objective, LossContext context) {
    Node losses = objective.computeLosses(context);
    Node weights = context.batch().weight();
    if (!losses.shape().equals(weights.shape())) {
      throw new InvalidInputException(
          "the objective '%s' and its loss must give one value for each example, as %s, but gave %s",
          objective.getName(), weights.shape(), losses.shape());
    }
    return losses.times(weights);
  }

  /** Each weight's variable in the target network, where the objective has created one. */
  private Map<Node, Node> mapEmaVariables() {
    Map<String, Node> weightsByName =
        parameters.getAll().stream()
            .collect(Collectors.toMap(Parameter::name, Parameter::variable));
    return emaParameters.getAll().stream()
        .collect(
            Collectors.toMap(
                parameter -> weightsByName.get(parameter.name()), Parameter::variable));
  }

  /** The running sum. The last micro-batch resets it, so a checkpoint need not hold it. */
  private Node accumulateGradient(Node gradient, List<Graph.Update> updates) {
    Node accumulator = Node.variable(gradient.shape());
    Node sum = accumulator.plus(gradient);
    updates.add(new Graph.Update(accumulator, sum.minus(sum.times(isLastMicroBatch))));
    return sum;
  }
}

package rectiflow.apps.config;

import java.util.List;
import java.util.Map;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Budget;
import rectiflow.flows.Flow;
import rectiflow.flows.Training;
import rectiflow.flows.batch.BatchConfig;
import rectiflow.flows.model.CustomParts;
import rectiflow.flows.model.FlowMetadata;
import rectiflow.flows.objective.LossType;
import rectiflow.flows.objective.ObjectiveType;
import rectiflow.flows.objective.TimeDistribution;
import rectiflow.flows.path.PathType;
import rectiflow.flows.train.OptimizationConfig;
import rectiflow.flows.train.OptimizerConfig;
import rectiflow.flows.train.ScheduleType;
import rectiflow.flows.train.TrainingSpec;
import rectiflow.nn.model.Network;

/**
 * The content of {@code config.json}: everything needed to rebuild the model and repeat the run.
 *
 * @param formatVersion the version of the run directory's format
 * @param model the same metadata that the model file holds
 * @param data what it is trained on
 * @param training the budget and the hyperparameters
 * @param pairs how a reflowed or distilled run gets its pairs
 * @param compute where it was last trained
 * @param output what it writes during training
 * @param options the command-line options that were given at the start and determine the weights
 */
public record RunConfig(
    int formatVersion,
    FlowMetadata model,
    DataConfig data,
    TrainingConfig training,
    PairGenerationConfig pairs,
    ComputeConfig compute,
    OutputConfig output,
    Map<String, String> options) {
  /** Describes a training, whose parts must all be built in. */
  public static RunConfig describe(
      TrainingSpec spec,
      Budget.Limit length,
      DataConfig data,
      PairGenerationConfig pairs,
      ComputeConfig compute,
      OutputConfig output,
      Map<String, String> options) {
    FlowMetadata model = spec.describeModel();
    OptimizationConfig optimization = spec.optimization();
    if (!(model.flow().path().type() != PathType.CUSTOM
        && ObjectiveType.find(model.flow().objective().name()).isPresent()
        && spec.timeWeight().isEmpty()
        && spec.batch().times() instanceof TimeDistribution
        && optimization.loss() instanceof LossType
        && optimization.optimizer() instanceof OptimizerConfig
        && optimization.schedule() instanceof ScheduleType)) {
      throw new InvalidInputException(
          "a run cannot store a custom path, objective, loss, optimizer, time distribution or time weight, or a schedule other than a ScheduleType; use Training.fit and FlowFile for those");
    }
    return new RunConfig(
        FlowMetadata.FORMAT_VERSION,
        model,
        data,
        new TrainingConfig(length, List.of(), spec.batch(), optimization),
        pairs,
        compute,
        output,
        options);
  }

  /** The library's settings for this run, starting from {@code source}. */
  public Training createTraining(CustomParts source) {
    return createTraining(model.createNetwork(), source);
  }

  /** The same settings for another network. */
  public Training createTraining(Network network, CustomParts source) {
    BatchConfig batch = training.batch();
    OptimizationConfig optimization = training.optimization();
    return Flow.training(network)
        .schema(model.schema())
        .formulation(model.flow().create(source, network.shape().size()))
        .adjustSampling(_ -> model.sampling())
        .batch(batch.size())
        .microBatch(batch.microBatchSize())
        .couplingBatch(batch.couplingSize())
        .flip(batch.flip())
        .times(batch.times())
        .labelDropout(batch.labelDropout())
        .seed(batch.seed())
        .loss(optimization.loss())
        .optimizer(optimization.optimizer())
        .learningRate(optimization.learningRate())
        .schedule(optimization.schedule())
        .clip(optimization.clipNorm())
        .emaDecay(optimization.emaDecay());
  }

  /** Whether it trains on a teacher's pairs. */
  public boolean hasTeacher() {
    return model.flow().objective().create().needsPairs();
  }

  /** A copy with other data. */
  public RunConfig withData(DataConfig value) {
    return new RunConfig(formatVersion, model, value, training, pairs, compute, output, options);
  }

  /** A copy with another budget history or budget. */
  public RunConfig withTraining(TrainingConfig value) {
    return new RunConfig(formatVersion, model, data, value, pairs, compute, output, options);
  }

  /** A copy with other compute and output settings. */
  public RunConfig withRuntime(ComputeConfig newCompute, OutputConfig newOutput) {
    return new RunConfig(
        formatVersion, model, data, training, pairs, newCompute, newOutput, options);
  }

  /**
   * The config of one reflow round, counted from 1. Rounds divide minutes, and not steps or epochs.
   */
  public RunConfig selectRound(int round) {
    Budget.Limit length = training.length();
    return new RunConfig(
        formatVersion,
        model,
        data,
        length.unit() == Budget.Unit.MINUTES
            ? training.withLength(Budget.minutes(length.amount() / pairs.roundCount()))
            : training,
        pairs.selectRound(round),
        compute,
        output,
        options);
  }
}

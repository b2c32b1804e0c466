package rectiflow.apps.config;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import rectiflow.core.backend.Precision;
import rectiflow.flows.Budget;
import rectiflow.flows.batch.BatchConfig;
import rectiflow.flows.model.FlowConfig;
import rectiflow.flows.model.FlowMetadata;
import rectiflow.flows.model.Format1RunModel;
import rectiflow.flows.model.SamplingConfig;
import rectiflow.flows.objective.LossType;
import rectiflow.flows.objective.TimeDistribution;
import rectiflow.flows.objective.Times;
import rectiflow.flows.schema.TableSchema;
import rectiflow.flows.solver.SolverType;
import rectiflow.flows.train.OptimizationConfig;
import rectiflow.flows.train.OptimizerConfig;
import rectiflow.flows.train.ScheduleType;
import rectiflow.nn.optim.Adam;

/** The {@code config.json} of format 1. The components are that format's keys. */
record Format1RunConfig(
    int formatVersion, Format1RunModel model, Settings training, SamplingConfig sampling) {
  record Settings(
      String data,
      String label,
      String source,
      TableSchema sourceHeader,
      String init,
      Fingerprints fingerprints,
      Budget.Limit length,
      List<TrainingConfig.BudgetHistoryEntry> earlierLengths,
      int batch,
      int microBatch,
      boolean flip,
      int couplingBatch,
      double lr,
      ScheduleType schedule,
      OptimizerConfig.Type optimizer,
      Adam adam,
      double clip,
      double average,
      TimeDistribution.Type time,
      int timeSteps,
      LossType loss,
      double labelDropout,
      Teaching teaching,
      long seed,
      String backend,
      int threads,
      int processes,
      long checkpointEvery,
      boolean report,
      Map<String, String> options) {}

  record Teaching(
      int rounds,
      boolean reusesPairs,
      int pairs,
      double pairShare,
      double inverted,
      SolverType pairSolver,
      int pairSteps,
      double guidance) {}

  RunConfig migrate() {
    Settings old = training;
    FlowMetadata metadata =
        model.migrate(
            old.source.isEmpty() ? FlowConfig.SourceType.GAUSSIAN : FlowConfig.SourceType.DATASET,
            old.labelDropout > 0,
            sampling);
    Times times = new TimeDistribution(old.time, old.timeSteps);
    return new RunConfig(
        FlowMetadata.FORMAT_VERSION,
        metadata,
        new DataConfig(
            old.data, old.label, old.source, old.sourceHeader, old.init, old.fingerprints),
        new TrainingConfig(
            old.length,
            old.earlierLengths,
            new BatchConfig(
                old.batch,
                old.microBatch,
                old.couplingBatch,
                old.flip,
                times,
                old.labelDropout,
                old.seed),
            new OptimizationConfig(
                old.loss,
                new OptimizerConfig(old.optimizer, old.adam),
                old.lr,
                old.schedule,
                old.clip,
                old.average)),
        migratePairs(metadata, times),
        // Format 1 computed in fp32 on every device.
        new ComputeConfig(old.backend, Precision.FP32, old.threads, old.processes),
        new OutputConfig(old.checkpointEvery, old.report),
        old.options);
  }

  /** Format 1 derived the sampling of later rounds from the options each time. */
  private PairGenerationConfig migratePairs(FlowMetadata metadata, Times times) {
    Teaching old = training.teaching;
    SamplingConfig first = new SamplingConfig(old.pairSolver, old.pairSteps, old.guidance);
    SamplingConfig later =
        old.rounds == 1
            ? first
            : PairGenerationConfig.resolveSampling(
                metadata,
                times,
                Optional.of(old.pairSolver)
                    .filter(_ -> training.options.containsKey("--pair-solver")),
                Optional.of(old.pairSteps)
                    .filter(_ -> training.options.containsKey("--pair-steps")));
    return new PairGenerationConfig(
        old.rounds, old.reusesPairs, old.pairs, old.pairShare, old.inverted, first, later);
  }
}

package rectiflow.apps.train;

import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import rectiflow.apps.config.Checksum;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.mpi.Cluster;
import rectiflow.apps.run.ModelData;
import rectiflow.apps.run.PairFile;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.RunFile;
import rectiflow.apps.run.StoredModel;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Budget;
import rectiflow.flows.Flow;
import rectiflow.flows.Trainer;
import rectiflow.flows.Training;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.schema.Schema;

/**
 * One round of reflow or distillation: it generates pairs, and then trains on them.
 *
 * @param config what its directory stores
 * @param roundConfig the same, with this round's budget and pair settings
 */
record ReflowStage(
    JobSession session,
    RunDirectory run,
    RunConfig config,
    RunConfig roundConfig,
    RunDirectory teacher,
    Optional<Dataset> realExamples) {
  /** However long the pairs took, training gets at least this fraction of a budget in minutes. */
  private static final double MIN_TRAINING_FRACTION = 0.05;

  /** Returns 0, or the exit status of a signal that stopped it. */
  int train(Optional<ExistingRun> existing) throws IOException {
    Cluster cluster = session.getCluster();
    Schema schema = config.model().schema();
    PairFile file = PairFile.open(run, schema);
    cluster.requireSame("pairs", file.getFingerprint());
    Training training =
        config
            .createTraining(
                new ModelData(config.model(), config.data(), session.context().resolver())
                    .createLazySource())
            .team(cluster.team());
    if (!file.isComplete() || !run.contains(RunFile.CHECKPOINT)) {
      Flow flow = loadTeacher();
      training.initialWeights(flow.weights());
      int status = file.isComplete() ? 0 : fillPairFile(file, flow);
      if (status != 0) {
        return status;
      }
    }
    cluster.awaitBarrier();
    if (!cluster.isRoot()) {
      file = PairFile.open(run, schema);
    }
    cluster.requireSame("pairs", file.getFingerprint());

    DatasetBundle data =
        new DatasetBundle(
            run.resolve(RunFile.PAIRS).toString(),
            file.mapPairs(),
            Optional.empty(),
            schema.classNames(),
            schema.table());
    try (Trainer trainer =
        training.start(data.train(), getRemainingBudget(file.getSeconds()), session.backend())) {
      TrainingLoop loop = new TrainingLoop(session, run, config, data, trainer);
      loop.restoreCheckpoint();
      ConsoleReporter.printHeader(session, run, data, config.model());
      if (cluster.isRoot() && existing.isPresent()) {
        existing.get().updateConfig(config, trainer, file.getSeconds());
        ConsoleReporter.printResumeStatus(trainer, session.progress());
      }
      return loop.train();
    }
  }

  private Budget getRemainingBudget(double pairSeconds) {
    Budget.Limit length = roundConfig.training().length();
    return length.unit() == Budget.Unit.MINUTES
        ? Budget.minutes(
            Math.max(length.amount() - pairSeconds / 60, MIN_TRAINING_FRACTION * length.amount()))
        : length;
  }

  private int fillPairFile(PairFile file, Flow flow) throws IOException {
    if (!roundConfig.pairs().reusesPairs()) {
      session.progress().printLine("Generating pairs with " + teacher.path());
      return new PairGenerator(session, flow, roundConfig, realExamples).fill(file);
    }
    PairFile stored = PairFile.open(teacher, config.model().schema());
    if (!stored.isComplete()) {
      throw new InvalidInputException(
          "this run takes its pairs from %s, which is missing; restore it, or start a new run",
          teacher.resolve(RunFile.PAIRS));
    }
    if (session.getCluster().isRoot()) {
      file.append(List.of(stored.mapPairs()), 0, true);
    }
    session
        .progress()
        .printLine(
            String.format(
                Locale.ROOT, "Reusing the %,d pairs of %s", file.getCount(), teacher.path()));
    return 0;
  }

  private Flow loadTeacher() throws IOException {
    if (!teacher.isRun()) {
      throw new InvalidInputException(
          "this run still needs its teacher, %s; restore it, or start a new run", teacher.path());
    }
    RunConfig stored = teacher.readConfig();
    // The data may have moved since the teacher was trained.
    RunConfig teacherConfig =
        stored.withData(stored.data().withNames(config.data().name(), config.data().source()));
    Flow flow =
        StoredModel.of(teacher, teacherConfig)
            .load(session.context().resolver(), session.backend());
    if (config.pairs().roundCount() == 1
        && !Checksum.of(flow.weights()).equals(config.data().fingerprints().init())) {
      throw new InvalidInputException(
          "%s has changed since the run began; restore it, or start a new run",
          teacher.resolve(RunFile.MODEL));
    }
    return flow;
  }
}

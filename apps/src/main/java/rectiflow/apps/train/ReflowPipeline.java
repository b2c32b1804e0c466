package rectiflow.apps.train;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import rectiflow.apps.config.OutputConfig;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.RunFile;
import rectiflow.flows.data.Dataset;
import rectiflow.nn.weights.Safetensors;

/**
 * Takes a locked reflow or distillation run from its current state to its end. Each round but the
 * last is a complete run in a subdirectory, and is the teacher of the next.
 *
 * @param realExamples the examples to invert, if the config asks for any
 * @param existing the run as it was stored, if it is being resumed
 */
record ReflowPipeline(
    JobSession session,
    RunConfig config,
    Optional<Dataset> realExamples,
    Optional<ExistingRun> existing) {
  /** Returns 0, or the exit status of a signal that stopped it. */
  int train() throws IOException {
    RunDirectory root = session.root();
    int roundCount = config.pairs().roundCount();
    RunDirectory teacher =
        new RunDirectory(Path.of(config.data().initialWeights()).resolveSibling(""));
    // Once the last round has begun, the earlier ones are finished.
    boolean needsEarlierRounds =
        !root.contains(RunFile.PAIRS) && !root.contains(RunFile.CHECKPOINT);
    for (int round = 1; round < roundCount; round++) {
      // A round is finished once the next one has begun from its model file.
      boolean isFinished =
          root.getRound(round + 1).isRun() && root.getRound(round).contains(RunFile.MODEL);
      int status = needsEarlierRounds && !isFinished ? trainEarlierRound(round, teacher) : 0;
      if (status != 0) {
        return status;
      }
      teacher = root.getRound(round);
    }
    if (roundCount > 1 && needsEarlierRounds) {
      printRound(roundCount);
    }
    return new ReflowStage(
            session, root, config, config.selectRound(roundCount), teacher, realExamples)
        .train(existing);
  }

  @SuppressWarnings("try") // The lock is only held.
  private int trainEarlierRound(int round, RunDirectory teacher) throws IOException {
    printRound(round);
    RunDirectory run = session.root().getRound(round);
    RunConfig roundConfig =
        run.isRun() ? updateConfig(run.readConfig()) : createConfig(round, teacher);
    try (Closeable lock =
        session
            .getCluster()
            .lockOnRoot(() -> run.isRun() ? run.reopen() : run.create(roundConfig))) {
      if (session.getCluster().isRoot()) {
        run.writeConfig(roundConfig);
      }
      return new ReflowStage(session, run, roundConfig, roundConfig, teacher, realExamples)
          .train(Optional.empty());
    }
  }

  private void printRound(int round) {
    session.progress().printLine("Round " + round + " of " + config.pairs().roundCount());
  }

  /** A round that has begun keeps its budget, but follows data that has moved. */
  private RunConfig updateConfig(RunConfig stored) {
    return stored
        .withData(stored.data().withNames(config.data().name(), config.data().source()))
        .withRuntime(
            stored.compute(),
            new OutputConfig(stored.output().checkpointEvery(), config.output().report()));
  }

  private RunConfig createConfig(int round, RunDirectory teacher) throws IOException {
    Path weights = teacher.resolve(RunFile.MODEL);
    return config
        .selectRound(round)
        .withData(
            round == 1
                ? config.data()
                : config.data().withInitialWeights(weights, Safetensors.read(weights)));
  }
}

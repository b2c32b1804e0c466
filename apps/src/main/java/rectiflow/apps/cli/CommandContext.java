package rectiflow.apps.cli;

import java.io.PrintWriter;
import java.io.Writer;
import java.util.Map;
import java.util.function.BooleanSupplier;
import rectiflow.apps.cli.options.ComputeOptions;
import rectiflow.apps.data.builtin.DatasetDownloader;
import rectiflow.apps.data.load.DatasetResolver;
import rectiflow.apps.mpi.Cluster;
import rectiflow.apps.run.JobContext;
import rectiflow.apps.terminal.ProgressBar;

/**
 * What a command takes from its process. Results go to {@code out}, and progress to {@code err}.
 */
record CommandContext(
    PrintWriter out,
    PrintWriter err,
    BooleanSupplier isTerminal,
    Map<String, String> environment,
    Cluster cluster) {
  static CommandContext createForProcess() {
    return new CommandContext(
        new PrintWriter(System.out, true, System.out.charset()),
        new PrintWriter(System.err, true, System.err.charset()),
        ProgressBar::isStandardErrorTerminal,
        System.getenv(),
        Cluster.SINGLE_PROCESS);
  }

  /** The context of one of several processes, of which only rank 0 prints. */
  CommandContext withCluster(Cluster processes) {
    PrintWriter discard = new PrintWriter(Writer.nullWriter());
    return processes.isRoot()
        ? new CommandContext(out, err, isTerminal, environment, processes)
        : new CommandContext(discard, discard, () -> false, environment, processes);
  }

  JobContext createJobContext(ComputeOptions compute) {
    return new JobContext(
        cluster,
        new DatasetResolver(new DatasetDownloader(environment, err)),
        () ->
            new ProgressBar(
                err,
                isTerminal.getAsBoolean() && !"dumb".equals(environment.get("TERM")),
                System::nanoTime),
        config -> compute.openBackend(config, cluster, err),
        true);
  }
}

package rectiflow.apps.train;

import rectiflow.apps.mpi.Cluster;
import rectiflow.apps.run.JobContext;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.terminal.ProgressBar;
import rectiflow.core.backend.Backend;

/**
 * The resources of a running job.
 *
 * @param root the run directory that a resume must name, which contains any reflow rounds
 */
record JobSession(
    JobContext context,
    RunDirectory root,
    Backend backend,
    SignalHandler signals,
    ProgressBar progress)
    implements AutoCloseable {
  static JobSession open(JobContext context, RunDirectory root, Backend backend) {
    return new JobSession(
        context,
        root,
        backend,
        new SignalHandler(context.cluster().team(), context.handlesSignals()),
        context.progressBars().get());
  }

  Cluster getCluster() {
    return context.cluster();
  }

  @Override
  public void close() {
    progress.close();
    signals.close();
  }
}

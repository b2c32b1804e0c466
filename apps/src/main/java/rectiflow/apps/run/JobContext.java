package rectiflow.apps.run;

import static java.util.Objects.requireNonNullElse;

import java.io.PrintWriter;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import rectiflow.apps.config.ComputeConfig;
import rectiflow.apps.data.builtin.DatasetDownloader;
import rectiflow.apps.data.load.DatasetResolver;
import rectiflow.apps.mpi.Cluster;
import rectiflow.apps.terminal.ProgressBar;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.Backends;
import rectiflow.core.backend.Precision;

/**
 * The environment of a training or evaluation job.
 *
 * @param cluster the processes that run it
 * @param resolver loads datasets
 * @param progressBars creates the display of progress and messages
 * @param backends opens a backend
 * @param handlesSignals whether SIGINT and SIGTERM make training save and stop
 */
public record JobContext(
    Cluster cluster,
    DatasetResolver resolver,
    Supplier<ProgressBar> progressBars,
    Function<ComputeConfig, Backend> backends,
    boolean handlesSignals) {
  /** One process that logs to standard error, and leaves signals to its application. */
  public static JobContext createDefault() {
    return createWithLog(new PrintWriter(System.err, true, System.err.charset()));
  }

  /** The same, with another log. */
  public static JobContext createWithLog(PrintWriter log) {
    return new JobContext(
        Cluster.SINGLE_PROCESS,
        new DatasetResolver(new DatasetDownloader(System.getenv(), log)),
        () -> new ProgressBar(log, false, System::nanoTime),
        compute ->
            Backends.open(
                compute.backend(),
                BackendOptions.defaults()
                    .withThreadCount(compute.threadCount())
                    .withPrecision(compute.precision())),
        false);
  }

  /** The compute settings for these choices. By default, processes divide a machine's cores. */
  public ComputeConfig resolveCompute(
      @Nullable String backend, @Nullable Precision precision, @Nullable Integer threadCount) {
    BackendOptions defaults = BackendOptions.defaults();
    return new ComputeConfig(
        requireNonNullElse(backend, Backends.AUTO),
        requireNonNullElse(precision, defaults.precision()),
        requireNonNullElse(threadCount, cluster.divideCores(defaults.threadCount())),
        cluster.team().size());
  }
}

package rectiflow.apps.cli.options;

import java.io.PrintWriter;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import rectiflow.apps.config.ComputeConfig;
import rectiflow.apps.mpi.Cluster;
import rectiflow.apps.run.JobContext;
import rectiflow.apps.train.RunJob;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.Backends;
import rectiflow.core.backend.Precision;

/** The options of every command that computes. */
public final class ComputeOptions {
  @Option(
      names = "--backend",
      paramLabel = "NAME",
      description =
          "auto (default) takes a GPU if there is one, and otherwise cpu; tornado requires TornadoVM; reference is slow, for checking results.")
  private @Nullable String backendName;

  @Option(
      names = "--threads",
      paramLabel = "N",
      description =
          "Threads of the cpu backend and of the GPU kernel compiler. Default: one for each core, divided among a machine's processes.")
  private @Nullable Integer threadCount;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "The seed of all random numbers. Default: 0.")
  private long seed;

  @Option(
      names = "--device",
      paramLabel = "N",
      description = "One of the numbered devices that 'devices' lists. Default: the best GPU.")
  private @Nullable Integer deviceIndex;

  @Option(
      names = "--precision",
      paramLabel = "NAME",
      description = "Of matrix products on tensor cores: fp32, tf32 (default) or bf16.")
  private @Nullable Precision precision;

  @Option(names = "--profile", description = "At the end, print time and GFLOP/s by op.")
  private boolean isProfiled;

  /** The seed. */
  public long getSeed() {
    return seed;
  }

  /** Applies the options that were given. */
  public void applyTo(RunJob<?> job) {
    Optional.ofNullable(backendName).ifPresent(job::backend);
    Optional.ofNullable(precision).ifPresent(job::precision);
    Optional.ofNullable(threadCount).ifPresent(job::threads);
  }

  /** The options, with defaults for those that were not given. */
  public ComputeConfig resolve(JobContext context) {
    return context.resolveCompute(backendName, precision, threadCount);
  }

  /**
   * Opens a backend on the chosen device, which reports compilation and any profile to {@code log}.
   */
  public Backend openBackend(ComputeConfig config, Cluster cluster, PrintWriter log) {
    OptionalInt device =
        deviceIndex == null
            ? Backends.selectDeviceForLocalRank(config.backend(), cluster.getLocalRank())
            : OptionalInt.of(deviceIndex);
    Backend backend =
        Backends.open(
            config.backend(),
            new BackendOptions(
                config.threadCount(),
                device,
                config.precision(),
                isProfiled,
                new CompileProgress(log)));
    return isProfiled ? new ProfiledBackend(backend, log) : backend;
  }
}

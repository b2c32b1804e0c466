package rectiflow.apps.mpi;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import rectiflow.core.InvalidInputException;

/** The MPI lifecycle of this process, from initialisation to finalisation or abort. */
public final class MpiSession {
  /**
   * Time for the root to report the same failure, and for the launcher to terminate other ranks.
   */
  private static final Duration NON_ROOT_REPORT_DELAY = Duration.ofSeconds(4);

  private final @Nullable OpenMpi mpi;
  private final Cluster cluster;

  private MpiSession(@Nullable OpenMpi mpi) {
    this.mpi = mpi;
    cluster =
        mpi == null
            ? Cluster.SINGLE_PROCESS
            : new Cluster(mpi, mpi.getHostName(), readCpuAffinity());
  }

  /** Initialises MPI if a launcher started several processes. Otherwise Open MPI is not loaded. */
  public static MpiSession join(Map<String, String> environment) {
    Optional<LauncherEnvironment> launcher = LauncherEnvironment.of(environment);
    if (launcher.isEmpty()) {
      return new MpiSession(null);
    }
    OpenMpi mpi = new OpenMpi();
    // With an unsupported launcher, Open MPI initialises each process as a singleton.
    int launchedCount = launcher.get().processCount().orElse(mpi.size());
    if (mpi.size() != launchedCount) {
      mpi.finish();
      throw new InvalidInputException(
          "%d processes were started, but Open MPI finds %d; %s",
          launchedCount, mpi.size(), LauncherEnvironment.LAUNCH_HINT);
    }
    return new MpiSession(mpi);
  }

  /** Returns the processes of this session. */
  public Cluster cluster() {
    return cluster;
  }

  /** Finalises MPI after a barrier, because a launcher may kill all ranks once one exits. */
  public void finish() {
    if (mpi != null) {
      cluster.awaitBarrier();
      mpi.finish();
    }
  }

  /**
   * Reports a failure, and aborts all ranks if there are several. Only the root reports a failure
   * that occurs on every rank.
   *
   * @param report receives a message prefix that identifies the failed rank
   */
  public void fail(int status, Consumer<String> report) {
    if (mpi == null) {
      report.accept("");
      return;
    }
    if (cluster.isRoot()) {
      report.accept("");
    } else {
      LockSupport.parkNanos(NON_ROOT_REPORT_DELAY.toNanos());
      report.accept("process " + mpi.rank() + " on " + mpi.getHostName() + ": ");
    }
    mpi.abort(status);
  }

  /** Returns this process's CPU affinity mask, or "" if the system does not report it. */
  private static String readCpuAffinity() {
    try {
      return Files.readAllLines(Path.of("/proc/self/status")).stream()
          .filter(line -> line.startsWith("Cpus_allowed:"))
          .collect(Collectors.joining());
    } catch (IOException notLinux) {
      return "";
    }
  }
}

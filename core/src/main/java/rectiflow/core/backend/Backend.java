package rectiflow.core.backend;

import java.util.List;
import java.util.Optional;
import rectiflow.core.MemoryLimitException;
import rectiflow.core.graph.Graph;

/** A device, with the threads that drive it. It is safe to share between threads. */
public interface Backend extends AutoCloseable {
  /** The fastest backend on this machine, on all of its cores. */
  static Backend best() {
    return Backends.open(Backends.AUTO, Runtime.getRuntime().availableProcessors());
  }

  /** A human-readable description of the backend and its device. */
  String description();

  /** Throws {@link MemoryLimitException} if compiling this graph would, but allocates nothing. */
  void checkMemory(Graph graph);

  /**
   * The accumulated cost of each kind of step, slowest first; empty if this backend has no
   * profiler.
   */
  default Optional<List<ProfileEntry>> profile() {
    return Optional.empty();
  }

  /** Starts a session, whose memory is freed when it is closed. */
  Session newSession();

  /** Starts a session that multiplies in fp32, whatever precision the backend was opened with. */
  default Session newFullPrecisionSession() {
    return newSession();
  }

  /** Whether it computes on a GPU, which needs larger batches to be fully used. */
  default boolean isGpu() {
    return false;
  }

  @Override
  void close();
}

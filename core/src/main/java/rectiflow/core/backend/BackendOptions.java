package rectiflow.core.backend;

import java.util.OptionalInt;

/**
 * How to open a backend.
 *
 * @param threadCount the maximum number of threads that compute or compile
 * @param device the index of a device; empty selects the best
 * @param precision the precision of sessions that do not specify one
 * @param isProfiled whether to collect {@link Backend#profile} even where that slows steps down
 * @param compileListener receives the progress of kernel compilation
 */
public record BackendOptions(
    int threadCount,
    OptionalInt device,
    Precision precision,
    boolean isProfiled,
    CompileListener compileListener) {
  /** Receives the progress of kernel compilation, on one thread at a time. */
  @FunctionalInterface
  public interface CompileListener {
    /** Called with 0 when a program starts to compile, and again after each of its kernels. */
    void reportProgress(int compiledCount, int kernelCount);
  }

  /** All cores, the best device and TF32. */
  public static BackendOptions defaults() {
    return new BackendOptions(
        Runtime.getRuntime().availableProcessors(),
        OptionalInt.empty(),
        Precision.TF32,
        false,
        (_, _) -> {});
  }

  /** A copy with another thread count. */
  public BackendOptions withThreadCount(int value) {
    return new BackendOptions(value, device, precision, isProfiled, compileListener);
  }

  /** A copy with another device. */
  public BackendOptions withDevice(OptionalInt value) {
    return new BackendOptions(threadCount, value, precision, isProfiled, compileListener);
  }

  /** A copy with another precision. */
  public BackendOptions withPrecision(Precision value) {
    return new BackendOptions(threadCount, device, value, isProfiled, compileListener);
  }

  /** A copy that collects a profile. */
  public BackendOptions withProfiling() {
    return new BackendOptions(threadCount, device, precision, true, compileListener);
  }
}

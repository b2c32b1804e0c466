package rectiflow.core.backend;

import java.util.stream.Stream;

/** The backends that must all pass the same tests. */
final class TestedBackends {
  private TestedBackends() {}

  /** In a build with TornadoVM its backend is listed whether or not it starts, and so can fail. */
  static Stream<String> names() {
    if (System.getProperty("rectiflow.vectorBits") != null) {
      return Stream.of("cpu");
    }
    return Stream.concat(Stream.of("cpu", "reference", "emulated"), listRealDevices());
  }

  static Stream<String> listRealDevices() {
    return Boolean.getBoolean("rectiflow.hasTornado") ? Stream.of("tornado") : Stream.of();
  }

  /** Opens a backend that multiplies in fp32. */
  static Backend open(String name, int threadCount) {
    return Backends.open(
        name, BackendOptions.defaults().withThreadCount(threadCount).withPrecision(Precision.FP32));
  }
}

package rectiflow.core.backend.cpu;

import java.util.Optional;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.BackendProvider;

/** Provides the {@code cpu} backend. This class loads even where the Vector API is absent. */
public final class CpuProvider implements BackendProvider {
  @Override
  public String name() {
    return "cpu";
  }

  @Override
  public int priority() {
    return 0;
  }

  @Override
  public Optional<String> getUnavailableReason() {
    try {
      Class.forName("jdk.incubator.vector.FloatVector");
      return Optional.empty();
    } catch (ClassNotFoundException missingModule) {
      return Optional.of(
          "it needs the Vector API; start Java with --add-modules jdk.incubator.vector");
    }
  }

  @Override
  public boolean isAutomatic() {
    return true;
  }

  @Override
  public Backend open(BackendOptions options) {
    return new CpuBackend(options.threadCount());
  }
}

package rectiflow.core.backend;

import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;

/** Provides one kind of backend through {@link ServiceLoader}. */
public interface BackendProvider {
  /** The name that selects it. */
  String name();

  /** Its selection priority: the highest is considered first. */
  int priority();

  /** Why it is unavailable, with a hint; empty if it is available. */
  default Optional<String> getUnavailableReason() {
    return Optional.empty();
  }

  /** Whether automatic selection may choose it on this machine. */
  boolean isAutomatic();

  /** A description of each selectable device. */
  default List<String> devices() {
    return List.of();
  }

  /** The indices of its best device and of all identical ones. */
  default List<Integer> bestDevices() {
    return List.of();
  }

  /** Opens the backend. */
  Backend open(BackendOptions options);
}

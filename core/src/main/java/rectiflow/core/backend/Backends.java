package rectiflow.core.backend;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.ServiceLoader;
import java.util.stream.Collectors;
import rectiflow.core.InvalidInputException;

/** Finds backends by name. */
public final class Backends {
  /** The name that picks the fastest backend. */
  public static final String AUTO = "auto";

  /** The maximum thread count of a backend. */
  public static final int MAX_THREADS = 1024;

  private Backends() {}

  /** Every backend in this build, fastest first. */
  public static List<BackendProvider> providers() {
    return ServiceLoader.load(BackendProvider.class, Backends.class.getClassLoader()).stream()
        .map(ServiceLoader.Provider::get)
        .sorted(Comparator.comparingInt(BackendProvider::priority).reversed())
        .toList();
  }

  /** Starts the named backend on its best device, or fails with the reason that it cannot run. */
  public static Backend open(String name, int threadCount) {
    return open(name, BackendOptions.defaults().withThreadCount(threadCount));
  }

  /**
   * Starts the named backend. If the options name a device, {@link #AUTO} is the one with devices.
   */
  public static Backend open(String name, BackendOptions options) {
    int threadCount = options.threadCount();
    OptionalInt device = options.device();
    if (threadCount < 1 || threadCount > MAX_THREADS) {
      throw new InvalidInputException(
          "threads must be from 1 to %d, got %d", MAX_THREADS, threadCount);
    }
    BackendProvider provider =
        name.equals(AUTO) ? selectProvider(device.isPresent()) : findProvider(name);
    Optional<String> unavailableReason = provider.getUnavailableReason();
    if (unavailableReason.isPresent()) {
      throw new InvalidInputException(
          "the %s backend cannot run: %s", provider.name(), unavailableReason.get());
    }
    if (device.isPresent()
        && (device.getAsInt() < 0 || device.getAsInt() >= provider.devices().size())) {
      throw new InvalidInputException(
          "the %s backend has no device %d; the index must be >= 0 and below its device count, %d",
          provider.name(), device.getAsInt(), provider.devices().size());
    }
    return provider.open(options);
  }

  /**
   * The device for one of a machine's processes, assigned round-robin among the best devices; empty
   * if the backend has no selectable device.
   */
  public static OptionalInt selectDeviceForLocalRank(String name, int localRank) {
    List<Integer> best =
        (name.equals(AUTO) ? selectProvider(false) : findProvider(name)).bestDevices();
    return best.isEmpty() ? OptionalInt.empty() : OptionalInt.of(best.get(localRank % best.size()));
  }

  private static BackendProvider selectProvider(boolean needsDevices) {
    return providers().stream()
        .filter(
            provider -> provider.isAutomatic() || (needsDevices && !provider.devices().isEmpty()))
        .findFirst()
        .orElseThrow();
  }

  private static BackendProvider findProvider(String name) {
    List<BackendProvider> providers = providers();
    return providers.stream()
        .filter(provider -> provider.name().equals(name))
        .findFirst()
        .orElseThrow(() ->
            new InvalidInputException(
                "unknown backend '%s'; choose from %s, %s",
                name,
                AUTO,
                providers.stream().map(BackendProvider::name).collect(Collectors.joining(", "))));
  }
}

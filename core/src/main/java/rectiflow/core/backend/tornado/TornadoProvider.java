package rectiflow.core.backend.tornado;

import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.BackendProvider;

/** Provides the {@code tornado} backend. This class loads even where TornadoVM is absent. */
public final class TornadoProvider implements BackendProvider {
  /** The devices, or why there are none. Starting TornadoVM takes a second, so it is deferred. */
  private record Discovery(List<Device> devices, Optional<String> unavailableReason) {
    static final Discovery RESULT = discoverDevices();

    static Discovery createFailure(String reason) {
      return new Discovery(List.of(), Optional.of(reason));
    }
  }

  private static Discovery discoverDevices() {
    try {
      Optional<Device.Provider> provider =
          ServiceLoader.load(Device.Provider.class, TornadoProvider.class.getClassLoader())
              .findFirst();
      if (provider.isEmpty()) {
        return Discovery.createFailure(
            "this build does not include TornadoVM; docs/gpu.md describes how to add it");
      }
      List<Device> devices = provider.get().findDevices();
      return devices.isEmpty()
          ? Discovery.createFailure("TornadoVM sees no device; check the GPU's driver")
          : new Discovery(devices, Optional.empty());
    } catch (RuntimeException | LinkageError | InternalError | ServiceConfigurationError failure) {
      Throwable cause = Objects.requireNonNullElse(failure.getCause(), failure);
      return Discovery.createFailure(
          "TornadoVM 8.3.1 did not start (" + cause + "); see docs/gpu.md");
    }
  }

  @Override
  public String name() {
    return "tornado";
  }

  @Override
  public int priority() {
    return 1;
  }

  @Override
  public Optional<String> getUnavailableReason() {
    return Discovery.RESULT.unavailableReason;
  }

  /** OpenCL on a processor is far slower than the cpu backend. */
  @Override
  public boolean isAutomatic() {
    return Discovery.RESULT.devices.stream().anyMatch(Device::isGpu);
  }

  @Override
  public List<String> devices() {
    return Discovery.RESULT.devices.stream().map(Device::description).toList();
  }

  @Override
  public List<Integer> bestDevices() {
    return findEqualToBest(Discovery.RESULT.devices);
  }

  /** Excludes slower GPUs, and duplicates of one GPU under other TornadoVM backends. */
  static List<Integer> findEqualToBest(List<Device> devices) {
    return IntStream.range(0, devices.size())
        .filter(
            number -> devices.get(number).description().equals(selectBest(devices).description()))
        .boxed()
        .toList();
  }

  @Override
  public Backend open(BackendOptions options) {
    List<Device> devices = Discovery.RESULT.devices;
    return new TornadoBackend(
        options.device().isPresent() ? devices.get(options.device().getAsInt()) : findBestDevice(),
        options);
  }

  static Device findBestDevice() {
    Discovery.RESULT.unavailableReason.ifPresent(reason -> {
      throw new InvalidInputException("the tornado backend cannot run: %s", reason);
    });
    return selectBest(Discovery.RESULT.devices);
  }

  /** A GPU before a CPU, then one whose tensor cores can be used, then the most memory. */
  static Device selectBest(List<Device> devices) {
    return Collections.max(
        devices,
        Comparator.comparing(Device::isGpu)
            .thenComparing(device -> device.limits().hasTensorCores())
            .thenComparingLong(device -> device.limits().memoryBytes()));
  }
}

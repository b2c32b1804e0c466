package rectiflow.core.backend.tornado;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.Precision;
import rectiflow.core.backend.ProfileEntry;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;

/** A device behind the backend interface. */
final class TornadoBackend implements Backend {
  private final Device device;
  private final Precision precision;
  private final DeviceResources resources;
  private final @Nullable LaunchProfile profile;

  TornadoBackend(Device device, BackendOptions options) {
    this.device = device;
    precision = device.limits().resolvePrecision(options.precision());
    resources = new DeviceResources(device, options);
    profile = options.isProfiled() ? new LaunchProfile() : null;
  }

  @Override
  public String description() {
    return "tornado (%s, %s)".formatted(device.description(), precision);
  }

  @Override
  public boolean isGpu() {
    return device.isGpu();
  }

  @Override
  public void checkMemory(Graph graph) {
    DevicePlan.create(graph, precision, device.limits());
  }

  @Override
  public Optional<List<ProfileEntry>> profile() {
    return Optional.ofNullable(profile).map(LaunchProfile::getRows);
  }

  @Override
  public Session newSession() {
    return new DeviceSession(resources, device.limits(), precision, profile);
  }

  @Override
  public Session newFullPrecisionSession() {
    return new DeviceSession(resources, device.limits(), Precision.FP32, profile);
  }

  @Override
  public void close() {
    synchronized (DeviceResources.LOCK) {
      resources.close();
    }
  }
}

package rectiflow.core.backend.tornado;

import java.util.function.Supplier;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.BackendProvider;

/** Adds the tornado backend on emulated devices to the backends that tests can open. */
public abstract class EmulatedProvider implements BackendProvider {
  private final String name;
  private final Supplier<Device> device;

  EmulatedProvider(String name, Supplier<Device> device) {
    this.name = name;
    this.device = device;
  }

  /** No tensor cores, so it always multiplies in fp32. */
  public static final class Portable extends EmulatedProvider {
    public Portable() {
      super("emulated", () -> new EmulatedDevice(EmulatedDevice.PORTABLE, false));
    }
  }

  /** Tensor cores and asynchronous copies. */
  public static final class Gpu extends EmulatedProvider {
    public Gpu() {
      super("emulated-gpu", () -> new EmulatedDevice(EmulatedDevice.GPU, true));
    }
  }

  /** Plans for a GPU, and computes nothing. */
  public static final class DryRun extends EmulatedProvider {
    public DryRun() {
      super("dry-run", EmulatedDevice::createDryRun);
    }
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public int priority() {
    return -2;
  }

  @Override
  public boolean isAutomatic() {
    return false;
  }

  @Override
  public Backend open(BackendOptions options) {
    return new TornadoBackend(device.get(), options);
  }
}

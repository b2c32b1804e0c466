package rectiflow.core.backend.tornado;

import java.util.Locale;
import rectiflow.core.backend.BackendOptions;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.TornadoDeviceType;
import uk.ac.manchester.tornado.api.enums.TornadoVMBackendType;

/** One of TornadoVM's devices. */
final class TornadoDeviceAdapter implements Device {
  /** Local memory beyond this would be used by no GPU, and slows OpenCL on a CPU down. */
  private static final int MAX_PORTABLE_SHARED_BYTES = 48 * 1024;

  private final TornadoDevice device;
  private final DeviceLimits limits;
  private final KernelCompiler compiler;

  TornadoDeviceAdapter(TornadoDevice device) {
    this.device = device;
    // Matrix units mean compute capability 8.0 or newer, which also brought TF32 and cp.async.
    boolean hasTensorCores =
        device.getTornadoVMBackend() == TornadoVMBackendType.CUDA
            && device.getMatrixFragmentCaps().matrixUnits();
    limits =
        new DeviceLimits(
            device.getMaxGlobalMemory(),
            (int)
                Math.min(
                    DeviceLimits.MAX_BUFFER_SIZE, (device.getMaxAllocMemory() - 1) / Float.BYTES),
            hasTensorCores
                ? DeviceLimits.TENSOR_CORE_SHARED_SIZE
                : (int) Math.min(MAX_PORTABLE_SHARED_BYTES, device.getDeviceLocalMemorySize())
                    / Float.BYTES,
            Math.max(1, device.getPhysicalDevice().getDeviceMaxComputeUnits()),
            hasTensorCores);
    compiler = new KernelCompiler(device);
  }

  @Override
  public String description() {
    return String.format(
        Locale.ROOT,
        "%s, %s through %s, %.1f GB",
        device.getPhysicalDevice().getDeviceName().strip(),
        device.getDeviceType(),
        device.getTornadoVMBackend(),
        limits.memoryBytes() / 1e9);
  }

  @Override
  public boolean isGpu() {
    return device.getDeviceType() == TornadoDeviceType.GPU;
  }

  @Override
  public DeviceLimits limits() {
    return limits;
  }

  @Override
  public Segment allocate(int size) {
    return new TornadoSegment(device, size);
  }

  @Override
  public Executable load(Binding binding, BackendOptions options) {
    return new TornadoExecutable(device, binding, compiler, options);
  }
}

package rectiflow.core.backend.tornado;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.TornadoBackend;
import uk.ac.manchester.tornado.api.TornadoRuntime;
import uk.ac.manchester.tornado.api.enums.TornadoVMBackendType;
import uk.ac.manchester.tornado.api.exceptions.TornadoBailoutRuntimeException;
import uk.ac.manchester.tornado.api.runtime.TornadoRuntimeProvider;

/** Lists the devices of all of TornadoVM's backends. */
public final class TornadoDeviceProvider implements Device.Provider {
  /**
   * TornadoVM's defaults limit a device to 4 GB and a task graph to about 40 launches, and let
   * OpenCL assume that no NaN occurs, which would hide a diverged run.
   */
  private static final Map<String, String> SETTINGS =
      Map.of(
          "tornado.device.memory", "4096GB",
          "tornado.tvm.max.bytecode.size", "4000000",
          "tornado.opencl.compiler.flags", "-cl-mad-enable -w");

  @Override
  public List<Device> findDevices() {
    SETTINGS.forEach(System.getProperties()::putIfAbsent);
    // Generated kernels are wrong as sequential Java, which is what a bailout would run.
    System.setProperty("tornado.recover.bailout", "false");
    TornadoRuntime runtime = TornadoRuntimeProvider.getTornadoRuntime();
    return IntStream.range(0, runtime.getNumBackends())
        .mapToObj(runtime::getBackend)
        .flatMap(backend -> listUsableDevices(backend).stream())
        .toList();
  }

  /** CUDA lists a GPU even if NVRTC, its compiler, is not installed; OpenCL may still reach it. */
  private static List<Device> listUsableDevices(TornadoBackend backend) {
    List<Device> devices =
        IntStream.range(0, backend.getNumDevices())
            .mapToObj(backend::getDevice)
            .<Device>map(TornadoDeviceAdapter::new)
            .toList();
    if (backend.getBackendType() == TornadoVMBackendType.CUDA && !devices.isEmpty()) {
      try {
        devices.getFirst().allocate(1).close();
      } catch (TornadoBailoutRuntimeException failure) {
        System.err.println(
            "rectiflow: CUDA is skipped, because it cannot compile kernels: "
                + failure.getMessage());
        return List.of();
      }
    }
    return devices;
  }
}

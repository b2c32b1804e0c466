package rectiflow.core.backend.tornado;

import java.lang.foreign.MemorySegment;
import java.util.List;
import rectiflow.core.backend.BackendOptions;

/** Something that holds memory and runs launches. Callers hold {@link DeviceResources#LOCK}. */
interface Device {
  /** Finds the devices. The code that imports TornadoVM provides this, if it was built. */
  interface Provider {
    List<Device> findDevices();
  }

  /** An array of floats that exists only on the device. */
  interface Segment extends AutoCloseable {
    int size();

    void write(int offset, float[] values);

    void read(int offset, float[] values);

    @Override
    void close();
  }

  /** Launches that run in order. */
  interface Executable extends AutoCloseable {
    /** Host memory that every run uploads first. */
    MemorySegment inputs();

    /** Host memory that every run downloads last. */
    MemorySegment outputs();

    void run();

    /** Runs the launches one at a time, and returns the shortest time in seconds seen for each. */
    double[] runProfiled();

    @Override
    void close();
  }

  /**
   * What an executable is made from. In the launches, segment 0 is the inputs, 1 is the outputs,
   * and {@code segments} follow.
   */
  record Binding(List<Launch> launches, int inputSize, int outputSize, List<Segment> segments) {
    static final int INPUTS = 0;
    static final int OUTPUTS = 1;
    static final int FIRST_SEGMENT = 2;
  }

  String description();

  boolean isGpu();

  DeviceLimits limits();

  /** Allocates a segment, whose content is undefined. */
  Segment allocate(int size);

  /** Compiles the kernels, using the options' threads and listener. */
  Executable load(Binding binding, BackendOptions options);
}

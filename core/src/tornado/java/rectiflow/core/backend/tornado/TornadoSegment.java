package rectiflow.core.backend.tornado;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import java.lang.foreign.MemorySegment;
import java.lang.reflect.Method;
import java.util.List;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.ImmutableTaskGraph;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/**
 * Device memory that one plan owns and others consume. TornadoVM transfers only whole arrays, so
 * ranges pass through a small staging array and a copy kernel.
 */
final class TornadoSegment implements Device.Segment {
  private static final int MAX_STAGING_SIZE = 1 << 18;
  private static final int THREAD_COUNT = 256;
  private static final int OFFSET = 0;
  private static final int COUNT = 1;

  final FloatArray array;
  private final FloatArray staging;
  private final IntArray range = new IntArray(2);
  private final ImmutableTaskGraph owner;
  private final TornadoExecutionPlan upload;
  private final TornadoExecutionPlan download;

  TornadoSegment(TornadoDevice device, int size) {
    array = PlanBuilder.createDeviceOnlyArray(size);
    staging = new FloatArray(Math.min(size, MAX_STAGING_SIZE));
    PlanBuilder in = new PlanBuilder();
    in.graph
        .transferToDevice(DataTransferMode.UNDER_DEMAND, array)
        .transferToDevice(DataTransferMode.EVERY_EXECUTION, range, staging);
    addCopy(in, "copyIn");
    owner = in.graph.persistOnDevice(array).snapshot();
    upload = in.build(device, owner);
    // Other plans can consume the array only after its owner has run.
    upload.execute();
    PlanBuilder out = new PlanBuilder();
    shareWith(out.graph);
    out.graph.transferToDevice(DataTransferMode.EVERY_EXECUTION, range);
    addCopy(out, "copyOut");
    out.graph.transferToHost(DataTransferMode.EVERY_EXECUTION, staging);
    download = out.build(device);
  }

  /** A kernel. */
  public static void copyIn(
      KernelContext context, IntArray range, FloatArray array, FloatArray staging) {
    if (context.globalIdx < range.get(COUNT)) {
      array.set(range.get(OFFSET) + context.globalIdx, staging.get(context.globalIdx));
    }
  }

  /** A kernel. */
  public static void copyOut(
      KernelContext context, IntArray range, FloatArray array, FloatArray staging) {
    if (context.globalIdx < range.get(COUNT)) {
      staging.set(context.globalIdx, array.get(range.get(OFFSET) + context.globalIdx));
    }
  }

  void shareWith(TaskGraph consumer) {
    consumer.consumeFromDevice(owner, array);
  }

  @Override
  public int size() {
    return array.getSize();
  }

  @Override
  public void write(int offset, float[] values) {
    for (int done = 0; done < values.length; done += staging.getSize()) {
      MemorySegment.copy(
          values,
          done,
          staging.getSegment(),
          JAVA_FLOAT,
          0,
          selectRange(offset + done, values.length - done));
      upload.execute();
    }
  }

  @Override
  public void read(int offset, float[] values) {
    for (int done = 0; done < values.length; done += staging.getSize()) {
      int count = selectRange(offset + done, values.length - done);
      download.execute();
      MemorySegment.copy(staging.getSegment(), JAVA_FLOAT, 0, values, done, count);
    }
  }

  @Override
  public void close() {
    download.freeDeviceMemory();
    upload.freeDeviceMemory();
  }

  private int selectRange(int offset, int remaining) {
    range.set(OFFSET, offset);
    range.set(COUNT, Math.min(remaining, staging.getSize()));
    return range.get(COUNT);
  }

  private void addCopy(PlanBuilder builder, String name) {
    Method kernel =
        Stream.of(TornadoSegment.class.getMethods())
            .filter(method -> method.getName().equals(name))
            .findFirst()
            .orElseThrow();
    builder.addTask(
        kernel,
        Math.ceilDiv(staging.getSize(), THREAD_COUNT),
        THREAD_COUNT,
        range,
        List.of(array, staging));
  }
}

package rectiflow.core.backend.tornado;

import java.util.List;
import java.util.stream.Stream;
import rectiflow.core.MemoryLimitException;
import rectiflow.core.backend.Precision;
import rectiflow.core.graph.Graph;

/**
 * A graph as scheduled tasks, with everything laid out that belongs to one program.
 *
 * @param state the variables and constants that the tasks use
 */
record DevicePlan(
    List<List<TaskCode>> launches,
    List<Buffer> state,
    List<StagedInputTask> stagedInputs,
    SegmentLayout inputs,
    SegmentLayout outputs,
    SegmentLayout arena) {
  /** The driver keeps the rest, for its context and the kernels' code. */
  private static final double USABLE_FRACTION = 0.95;

  /** Plans a graph, unless it is too large for the device. */
  static DevicePlan create(Graph graph, Precision precision, DeviceLimits limits) {
    Fusion fusion = TaskLowering.lower(graph, precision, limits);
    List<Buffer> mentioned =
        fusion.tasks().stream()
            .flatMap(task -> Stream.concat(task.streamReads(), task.streamWrites()))
            .map(Access::buffer)
            .distinct()
            .toList();
    // Checking these first keeps a hopeless graph from waiting for its code.
    requireMemory(
        Float.BYTES
            * mentioned.stream()
                .filter(buffer -> buffer.kind() != Buffer.Kind.TEMPORARY)
                .mapToLong(Buffer::size)
                .sum(),
        limits);
    List<List<TaskCode>> launches = Scheduler.schedule(fusion);
    List<Buffer> used =
        launches.stream()
            .flatMap(List::stream)
            .flatMap(task -> task.slots().stream())
            .map(KernelBuilder.Slot::buffer)
            .distinct()
            .toList();
    DevicePlan plan =
        new DevicePlan(
            launches,
            used.stream()
                .filter(buffer ->
                    buffer.kind() == Buffer.Kind.VARIABLE || buffer.kind() == Buffer.Kind.CONSTANT)
                .toList(),
            fusion.tasks().stream()
                .filter(StagedInputTask.class::isInstance)
                .map(StagedInputTask.class::cast)
                .toList(),
            layOutTransfer(used, Buffer.Kind.INPUT, limits),
            layOutTransfer(used, Buffer.Kind.OUTPUT, limits),
            SegmentLayout.createArena(launches, limits));
    long stateBytes = Float.BYTES * plan.state.stream().mapToLong(Buffer::size).sum();
    requireMemory(
        stateBytes + plan.inputs.countBytes() + plan.outputs.countBytes() + plan.arena.countBytes(),
        limits);
    return plan;
  }

  static long getUsableBytes(DeviceLimits limits) {
    return (long) (USABLE_FRACTION * limits.memoryBytes());
  }

  static void requireMemory(long bytes, DeviceLimits limits) {
    if (bytes > getUsableBytes(limits)) {
      throw MemoryLimitException.of(bytes, getUsableBytes(limits), "the device's memory");
    }
  }

  private static SegmentLayout layOutTransfer(
      List<Buffer> buffers, Buffer.Kind kind, DeviceLimits limits) {
    SegmentLayout layout =
        SegmentLayout.createPersistent(
            buffers.stream().filter(buffer -> buffer.kind() == kind).toList(), limits);
    if (layout.segmentSizes().size() > 1) {
      throw MemoryLimitException.of(
          layout.countBytes(),
          (long) limits.maxBufferSize() * Float.BYTES,
          "the device's memory for one transfer");
    }
    return layout;
  }
}

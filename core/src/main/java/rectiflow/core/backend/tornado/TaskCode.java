package rectiflow.core.backend.tornado;

import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A task with its generated code.
 *
 * @param bytes the traffic to and from device memory, counting each element of a slot once
 */
record TaskCode(
    String description,
    KernelBody body,
    List<KernelBuilder.Slot> slots,
    double flops,
    double bytes) {
  static TaskCode generate(Task task, Predicate<Buffer> isNeeded) {
    KernelBuilder builder = task.generate(isNeeded);
    Set<Buffer> used =
        builder.slots().stream().map(KernelBuilder.Slot::buffer).collect(Collectors.toSet());
    double floatCount =
        Stream.concat(
                task.streamReads()
                    .distinct()
                    .filter(read ->
                        read.buffer().kind() == Buffer.Kind.VARIABLE
                            || !task.writes(read.buffer())),
                task.streamWrites())
            .filter(access -> used.contains(access.buffer()))
            .mapToDouble(access -> access.map().countOffsets())
            .sum();
    return new TaskCode(
        task.describe(),
        builder.build(),
        builder.slots(),
        task.countFlops(),
        Float.BYTES * floatCount);
  }

  /** A rough time, in bytes; a GPU multiplies about 50 times in the time that it moves one. */
  double estimateCost() {
    return bytes + flops / 50;
  }
}

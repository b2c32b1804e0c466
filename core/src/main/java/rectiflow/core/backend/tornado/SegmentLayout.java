package rectiflow.core.backend.tornado;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import rectiflow.core.MemoryLimitException;
import rectiflow.core.plan.Allocation;

/** Addresses for buffers in one or more segments, each no larger than the device allows. */
final class SegmentLayout {
  /** Buffers start on 128-byte cache lines. */
  private static final int ALIGNMENT = 32;

  private final Map<Buffer, Launch.Address> addresses = new LinkedHashMap<>();
  private final List<Integer> segmentSizes = new ArrayList<>();

  /** Lays out buffers that are live in the given launches; those never live together overlap. */
  private SegmentLayout(Map<Buffer, Allocation> allocations, DeviceLimits limits) {
    int segmentSize = limits.maxBufferSize() / ALIGNMENT * ALIGNMENT;
    for (Buffer buffer : allocations.keySet()) {
      if (buffer.size() > segmentSize) {
        throw MemoryLimitException.of(
            (long) buffer.size() * Float.BYTES,
            (long) segmentSize * Float.BYTES,
            "the device's memory for one tensor");
      }
    }
    Allocation.pack(allocations.values(), 0, segmentSize);
    allocations.forEach((buffer, allocation) -> {
      Launch.Address address =
          new Launch.Address(
              (int) (allocation.offset() / segmentSize), (int) (allocation.offset() % segmentSize));
      addresses.put(buffer, address);
      segmentSizes.addAll(
          Collections.nCopies(Math.max(0, address.segment() + 1 - segmentSizes.size()), 0));
      segmentSizes.set(
          address.segment(),
          Math.max(segmentSizes.get(address.segment()), address.offset() + buffer.size()));
    });
  }

  /** Buffers that are always live. */
  static SegmentLayout createPersistent(List<Buffer> buffers, DeviceLimits limits) {
    Map<Buffer, Allocation> allocations = new LinkedHashMap<>();
    buffers.forEach(buffer -> allocations.put(buffer, allocate(buffer, 0)));
    return new SegmentLayout(allocations, limits);
  }

  /** The temporary buffers, each live from the first to the last launch that uses it. */
  static SegmentLayout createArena(List<List<TaskCode>> launches, DeviceLimits limits) {
    Map<Buffer, Allocation> allocations = new LinkedHashMap<>();
    for (int i = 0; i < launches.size(); i++) {
      int launch = i;
      launches.get(i).stream()
          .flatMap(task -> task.slots().stream())
          .map(KernelBuilder.Slot::buffer)
          .filter(buffer -> buffer.kind() == Buffer.Kind.TEMPORARY)
          .forEach(buffer ->
              allocations.computeIfAbsent(buffer, _ -> allocate(buffer, launch)).extendTo(launch));
    }
    return new SegmentLayout(allocations, limits);
  }

  private static Allocation allocate(Buffer buffer, int launch) {
    return new Allocation(Math.ceilDiv((long) buffer.size(), ALIGNMENT) * ALIGNMENT, launch);
  }

  Map<Buffer, Launch.Address> addresses() {
    return Collections.unmodifiableMap(addresses);
  }

  List<Integer> segmentSizes() {
    return List.copyOf(segmentSizes);
  }

  long countBytes() {
    return Float.BYTES * segmentSizes.stream().mapToLong(size -> size).sum();
  }
}

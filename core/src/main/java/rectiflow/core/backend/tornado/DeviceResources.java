package rectiflow.core.backend.tornado;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import rectiflow.core.backend.BackendOptions;

/**
 * A backend's segments and executables. Programs run one at a time, so they share their arenas. The
 * last few closed executables stay loaded with their segments, because previews and repeated
 * sampling request the same ones again, and loading one takes much longer than running it.
 */
final class DeviceResources implements AutoCloseable {
  /**
   * Serializes programs, which share arenas, and excludes other calls during CUDA graph capture.
   */
  static final Object LOCK = new Object();

  private static final int MAX_IDLE_EXECUTABLES = 8;

  private record Loaded(Device.Binding binding, Device.Executable executable) {}

  private final Device device;
  private final BackendOptions options;
  private final List<Device.Segment> arenas = new ArrayList<>();
  private final List<Device.Segment> states = new ArrayList<>();

  /** Contains each segment once per reference. */
  private final List<Device.Segment> leased = new ArrayList<>();

  private final List<Loaded> idle = new ArrayList<>();
  private boolean isClosed;

  DeviceResources(Device device, BackendOptions options) {
    this.device = device;
    this.options = options;
  }

  /** A segment that nobody else holds, with undefined content. */
  Device.Segment leaseState(int size) {
    return lease(states, size, segment -> segment.size() == size && !leased.contains(segment));
  }

  /** A segment of at least this size, which other programs overwrite between runs. */
  Device.Segment leaseArena(int size, List<Device.Segment> excluded) {
    return lease(arenas, size, segment -> segment.size() >= size && !excluded.contains(segment));
  }

  Device.Executable load(Device.Binding binding) {
    for (int i = 0; i < idle.size(); i++) {
      if (idle.get(i).binding.equals(binding)) {
        return idle.remove(i).executable;
      }
    }
    return device.load(binding, options);
  }

  /** Takes back all that a session held. */
  void release(Map<Device.Executable, Device.Binding> executables, List<Device.Segment> segments) {
    executables.forEach((executable, binding) -> idle.add(new Loaded(binding, executable)));
    segments.forEach(leased::remove);
    evict(isClosed ? 0 : MAX_IDLE_EXECUTABLES);
  }

  @Override
  public void close() {
    isClosed = true;
    evict(0);
  }

  private Device.Segment lease(
      List<Device.Segment> pool, int size, Predicate<Device.Segment> isSuitable) {
    if (isClosed) {
      throw new IllegalStateException("the backend is closed");
    }
    Device.Segment segment = pool.stream().filter(isSuitable).findFirst().orElse(null);
    if (segment == null) {
      if (countBytesWith(size) > DevicePlan.getUsableBytes(device.limits()) / 2) {
        evict(0);
      }
      DevicePlan.requireMemory(countBytesWith(size), device.limits());
      segment = device.allocate(size);
      pool.add(segment);
    }
    leased.add(segment);
    return segment;
  }

  private long countBytesWith(int size) {
    return Float.BYTES
        * (size
            + Stream.concat(arenas.stream(), states.stream())
                .mapToLong(Device.Segment::size)
                .sum());
  }

  private void evict(int maxIdleCount) {
    while (idle.size() > maxIdleCount) {
      idle.removeFirst().executable.close();
    }
    for (List<Device.Segment> pool : List.of(arenas, states)) {
      List<Device.Segment> unused =
          pool.stream()
              .filter(segment ->
                  !leased.contains(segment)
                      && idle.stream().noneMatch(each -> each.binding.segments().contains(segment)))
              .toList();
      pool.removeAll(unused);
      unused.forEach(Device.Segment::close);
    }
  }
}

package rectiflow.core.backend.host;

import com.sun.management.OperatingSystemMXBean;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/** Zeroed memory outside the Java heap, aligned for vectors and freed all at once. */
public final class HostMemory implements AutoCloseable {
  /**
   * The maximum vector size. Each buffer is followed by this much padding, which kernels may read.
   */
  private static final int MAX_VECTOR_BYTES = 64;

  /** The physical memory size, or the container's limit. */
  public static final long INSTALLED_BYTES =
      ((OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getTotalMemorySize();

  /** Buffers are suballocated from slabs, so that small ones share huge pages. */
  private static final long SLAB_BYTES = 64 << 20;

  private final Arena arena = Arena.ofShared();
  private final List<Runnable> closeActions = new ArrayList<>();
  private MemorySegment freeSpace = MemorySegment.NULL;

  /** A new buffer of floats. */
  public MemorySegment allocate(long floatCount) {
    long bytes = floatCount * Float.BYTES;
    long paddedBytes = (Math.ceilDiv(bytes, MAX_VECTOR_BYTES) + 1) * MAX_VECTOR_BYTES;
    if (paddedBytes > freeSpace.byteSize()) {
      freeSpace = HugePageAllocator.allocate(Math.max(paddedBytes, SLAB_BYTES), arena);
    }
    MemorySegment buffer = freeSpace.asSlice(0, bytes);
    freeSpace = freeSpace.asSlice(paddedBytes);
    return buffer;
  }

  void addCloseAction(Runnable action) {
    closeActions.add(action);
  }

  boolean isOpen() {
    return arena.scope().isAlive();
  }

  @Override
  public void close() {
    if (isOpen()) {
      arena.close();
      closeActions.forEach(Runnable::run);
    }
  }
}

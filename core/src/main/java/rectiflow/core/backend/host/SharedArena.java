package rectiflow.core.backend.host;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * Memory for temporaries, which are live only within a run. Programs use it one at a time, so a
 * preview or an evaluation during training needs no additional memory.
 */
public final class SharedArena {
  /** A reference-counted allocation. */
  private final class Lease {
    final MemorySegment floats;
    private final HostMemory memory = new HostMemory();
    private int referenceCount;

    private Lease(long size) {
      floats = memory.allocate(size);
    }

    void release() {
      synchronized (SharedArena.this) {
        if (--referenceCount == 0) {
          leases.remove(this);
          memory.close();
        }
      }
    }
  }

  private final List<Lease> leases = new ArrayList<>();

  /** Runs {@code executable} with exclusive access to the arena. */
  synchronized void run(Executable executable, boolean weightsChanged) {
    executable.run(weightsChanged);
  }

  /**
   * Releases the pages beyond {@code floatCount}. Larger programs are idle while a new one is
   * compiled, so checkpoints and previews can reuse that memory.
   */
  synchronized void discardBeyond(long floatCount) {
    for (Lease lease : leases) {
      HugePageAllocator.discard(
          lease.floats.asSlice(Math.min(floatCount * Float.BYTES, lease.floats.byteSize())));
    }
  }

  /** Leases floats that keep no value between runs, until {@code lessee} is closed. */
  public synchronized MemorySegment acquire(long floatCount, HostMemory lessee) {
    if (leases.isEmpty() || leases.getLast().floats.byteSize() < floatCount * Float.BYTES) {
      leases.add(new Lease(floatCount));
    }
    Lease lease = leases.getLast();
    lease.referenceCount++;
    lessee.addCloseAction(lease::release);
    return lease.floats;
  }
}

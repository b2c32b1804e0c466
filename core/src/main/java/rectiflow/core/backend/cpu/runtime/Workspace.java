package rectiflow.core.backend.cpu.runtime;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import rectiflow.core.backend.cpu.simd.Simd;
import rectiflow.core.backend.host.HostMemory;
import rectiflow.core.backend.host.SharedArena;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;
import rectiflow.core.plan.Aliasing;
import rectiflow.core.plan.Step;

/**
 * The resources for building a program's jobs: the thread count, buffer addresses and temporary
 * memory.
 */
public final class Workspace {
  /** Several tasks per thread balance the load. */
  private static final int TASKS_PER_THREAD = 8;

  /** Pages are committed on first access, so a large initial size costs less than reallocation. */
  private static final int MIN_SHARED_SIZE = 32 << 20;

  private final int threadCount;
  private final boolean isTraining;
  private final Function<Node, MemorySegment> buffers;
  private final HostMemory memory;
  private final SharedArena workspaceArena;

  /** The addresses of the variables and constants that no step changes. */
  private final Set<Long> readOnlyAddresses;

  private final Set<Long> persistentAddresses = new HashSet<>();
  private final List<Job> preparations = new ArrayList<>();
  private long remainingPersistentSize = HostMemory.INSTALLED_BYTES / 16 / Float.BYTES;
  private long sharedAddress;
  private long sharedSize;
  private long zerosAddress;
  private long zerosSize;

  public Workspace(
      int threadCount,
      List<Step> steps,
      Function<Node, MemorySegment> buffers,
      HostMemory memory,
      SharedArena workspaceArena) {
    this.workspaceArena = workspaceArena;
    this.threadCount = threadCount;
    isTraining = steps.stream().anyMatch(Step::isWeightGradient);
    this.buffers = buffers;
    this.memory = memory;
    readOnlyAddresses =
        steps.stream()
            .flatMap(step -> step.reads().stream())
            .map(Aliasing::findOwner)
            .filter(node -> node.op() instanceof Op.Variable || node.op() instanceof Op.Constant)
            .map(this::getAddress)
            .collect(Collectors.toCollection(HashSet::new));
    steps.forEach(
        step -> step.writes().forEach(node -> readOnlyAddresses.remove(getAddress(node))));
  }

  public int threadCount() {
    return threadCount;
  }

  /** Whether the program computes a weight gradient. */
  public boolean isTraining() {
    return isTraining;
  }

  /** The task count that balances a job across all threads. */
  public int targetTaskCount() {
    return threadCount * TASKS_PER_THREAD;
  }

  /** Rounds {@code taskCount} up to a multiple of the thread count, if it exceeds that count. */
  public int roundUpToThreadCount(int taskCount) {
    return taskCount > threadCount ? Simd.roundUp(taskCount, threadCount) : taskCount;
  }

  public long getAddress(Node node) {
    return buffers.apply(node).address() / Float.BYTES;
  }

  public boolean isReadOnly(long address) {
    return readOnlyAddresses.contains(address);
  }

  /** Allocates zeroed memory for the caller's exclusive use. */
  public long allocate(long size) {
    return memory.allocate(size).address() / Float.BYTES;
  }

  /** Memory for intermediate results between the jobs of one step. The next step overwrites it. */
  public long allocateShared(long size) {
    if (size > sharedSize) {
      sharedSize = Math.max(Math.max(size, MIN_SHARED_SIZE), 2 * sharedSize);
      sharedAddress = workspaceArena.acquire(sharedSize, memory).address() / Float.BYTES;
    }
    return sharedAddress;
  }

  /** A read-only buffer of zeros. */
  public long allocateZeros(long size) {
    if (size > zerosSize) {
      zerosSize = 2 * size;
      zerosAddress = allocate(zerosSize);
    }
    return zerosAddress;
  }

  /**
   * Memory for a packed copy of {@code buffer} that persists between runs; empty if the buffer is
   * mutable or the cache limit is reached.
   */
  public OptionalLong allocatePersistent(long buffer, long size) {
    if (!isReadOnly(buffer) || size > remainingPersistentSize) {
      return OptionalLong.empty();
    }
    remainingPersistentSize -= size;
    long address = allocate(size);
    persistentAddresses.add(address);
    return OptionalLong.of(address);
  }

  /**
   * Persistent memory for a packed copy of {@code buffer} if possible, and shared memory otherwise.
   */
  public long allocatePacked(long buffer, long size) {
    return allocatePersistent(buffer, size).orElseGet(() -> allocateShared(size));
  }

  /**
   * Returns the {@code jobs} that each run must execute to fill {@code target}. If it is
   * persistent, they move to {@link #preparations} instead.
   */
  public List<Job> hoistIfPersistent(long target, List<Job> jobs) {
    if (!persistentAddresses.contains(target)) {
      return jobs;
    }
    preparations.addAll(jobs);
    return List.of();
  }

  /** The jobs that fill the persistent buffers, to be run when variables have changed. */
  public List<Job> preparations() {
    return preparations;
  }
}

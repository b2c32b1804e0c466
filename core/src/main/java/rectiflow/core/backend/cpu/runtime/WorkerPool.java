package rectiflow.core.backend.cpu.runtime;

import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A work-stealing thread pool. The calling thread participates, and the workers spin briefly
 * between jobs. Each thread starts with the same range of every job, for cache locality, and then
 * steals tasks from the others.
 */
public final class WorkerPool implements AutoCloseable {
  /** Longer than the typical gap between two jobs; unparking a thread takes about as long. */
  private static final long SPIN_NANOS = 200_000;

  /** The per-thread counters are this many ints apart, to avoid false sharing. */
  private static final int COUNTER_STRIDE = 32;

  /** The jobs of one step. */
  @SuppressWarnings("ArrayRecordComponent")
  public // Iterating over a list may allocate.
  record Stage(Job[] jobs, Profiler.Counter counter) {}

  private final Thread[] workerThreads;
  private final AtomicIntegerArray unclaimedCounts;
  private final AtomicInteger unfinishedCount = new AtomicInteger();
  private final AtomicInteger parkedCount = new AtomicInteger();
  private volatile @Nullable Throwable failure;
  private volatile boolean closed;

  // Published by the write to `unclaimedCounts`, and unchanged until every claimed task has
  // finished.
  private @Nullable Job job;
  private long[] scratch = new long[0];

  public WorkerPool(int threadCount) {
    unclaimedCounts = new AtomicIntegerArray((threadCount + 2) * COUNTER_STRIDE);
    workerThreads = new Thread[threadCount - 1];
    for (int i = 0; i < workerThreads.length; i++) {
      int thread = i + 1;
      workerThreads[i] =
          Thread.ofPlatform()
              .daemon()
              .name("rectiflow-cpu-" + thread)
              .start(() -> runWorkerLoop(thread));
    }
  }

  public int threadCount() {
    return workerThreads.length + 1;
  }

  /** Runs the jobs sequentially, with separate scratch memory for each thread. */
  public synchronized void run(Stage[] stages, long[] scratchByThread) {
    if (closed) {
      throw new IllegalStateException("the backend is closed");
    }
    scratch = scratchByThread;
    long time = System.nanoTime();
    for (Stage stage : stages) {
      for (Job next : stage.jobs) {
        if (next.taskCount() == 1) {
          next.run(0, scratch[0]);
        } else {
          runParallel(next);
        }
      }
      long start = time;
      time = System.nanoTime();
      stage.counter.add(time - start);
    }
  }

  @SuppressWarnings(
      "ThreadPriorityCheck") // With more threads than cores, a pending worker needs this core.
  private void runParallel(Job next) {
    job = next;
    unfinishedCount.set(next.taskCount());
    for (int owner = workerThreads.length; owner >= 0; owner--) {
      unclaimedCounts.set(
          getCounterIndex(owner), getFirstTask(next, owner + 1) - getFirstTask(next, owner));
    }
    if (parkedCount.get() > 0) {
      unparkWorkers();
    }
    claimAndRunTasks(0);
    long deadline = System.nanoTime() + SPIN_NANOS;
    while (unfinishedCount.get() > 0) {
      if (System.nanoTime() - deadline < 0) {
        Thread.onSpinWait();
      } else {
        Thread.yield();
      }
    }
    Throwable thrown = failure;
    if (thrown != null) {
      failure = null;
      throw new IllegalStateException("a kernel failed: " + thrown, thrown);
    }
  }

  private void runWorkerLoop(int thread) {
    long deadline = System.nanoTime();
    while (!closed) {
      if (unclaimedCounts.get(getCounterIndex(thread)) > 0) {
        claimAndRunTasks(thread);
        deadline = System.nanoTime() + SPIN_NANOS;
      } else if (System.nanoTime() - deadline < 0) {
        Thread.onSpinWait();
      } else {
        parkedCount.incrementAndGet();
        if (unclaimedCounts.get(getCounterIndex(thread)) == 0) {
          LockSupport.park();
        }
        parkedCount.decrementAndGet();
      }
    }
  }

  private void claimAndRunTasks(int thread) {
    int finished = 0;
    for (int offset = 0; offset < threadCount(); offset++) {
      int owner = (thread + offset) % threadCount();
      for (int remaining; (remaining = unclaimedCounts.get(getCounterIndex(owner))) > 0; ) {
        if (unclaimedCounts.compareAndSet(getCounterIndex(owner), remaining, remaining - 1)) {
          finished++;
          try {
            Job claimed = Objects.requireNonNull(job);
            claimed.run(getFirstTask(claimed, owner + 1) - remaining, scratch[thread]);
          } catch (RuntimeException | Error thrown) {
            failure = thrown;
          }
        }
      }
    }
    unfinishedCount.addAndGet(-finished);
  }

  private int getFirstTask(Job current, int owner) {
    return (int) Math.ceilDiv((long) current.taskCount() * owner, threadCount());
  }

  private static int getCounterIndex(int owner) {
    return (owner + 1) * COUNTER_STRIDE;
  }

  private void unparkWorkers() {
    for (Thread worker : workerThreads) {
      LockSupport.unpark(worker);
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    unparkWorkers();
  }
}

package rectiflow.flows.batch;

import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import rectiflow.core.backend.Program;
import rectiflow.flows.objective.Batch;

/**
 * Fills a ring buffer of micro-batches on a background thread. That thread is woken only when the
 * ring is half empty, since waking it for every small batch would cost more than the batch.
 */
public final class Prefetcher implements AutoCloseable {
  private static final int PREFETCHED_VALUE_COUNT = 1 << 19;
  private static final int MAX_CAPACITY = 64;
  private static final int MAX_THREAD_COUNT = 6;

  private final BatchLoader loader;
  private final int offset;
  private final int stride;
  private final BatchLoader.MicroBatch[] ring;
  private @Nullable Thread producer;

  // The indices from readIndex up to writeIndex are ready. Each counter has one writer thread.
  private volatile long readIndex;
  private volatile long writeIndex;
  private volatile boolean isStopped;
  private volatile @Nullable Thread waitingThread;
  private volatile @Nullable Throwable failure;

  /** Its micro-batch i is the loader's micro-batch {@code offset + i * stride}. */
  public Prefetcher(BatchLoader loader, int offset, int stride) {
    this.loader = loader;
    this.offset = offset;
    this.stride = stride;
    ring = new BatchLoader.MicroBatch[getCapacity(loader.inputs)];
    Arrays.setAll(ring, _ -> loader.allocateMicroBatch());
  }

  /** A CPU's cores are busy with the step, but a GPU needs several threads to keep it supplied. */
  public static int countThreads(boolean isOnGpu) {
    return isOnGpu
        ? Math.clamp(Runtime.getRuntime().availableProcessors() / 2, 1, MAX_THREAD_COUNT)
        : 1;
  }

  /** The number of micro-batches in the ring. */
  public static int getCapacity(Batch inputs) {
    return Math.clamp(PREFETCHED_VALUE_COUNT / inputs.position().shape().size(), 2, MAX_CAPACITY);
  }

  /** Writes a micro-batch into a program's inputs. Consecutive indices allocate nothing. */
  public void write(long index, Program program) {
    if (producer == null || index != readIndex) {
      restartAt(index);
    }
    if (writeIndex == index) {
      awaitMicroBatch(index);
    }
    ring[(int) (index % ring.length)].writeTo(program);
    readIndex = index + 1;
    if (writeIndex - readIndex <= ring.length / 2) {
      LockSupport.unpark(producer);
    }
  }

  /** Whether {@link #write} would neither block nor throw. */
  public boolean isReady(long index) {
    return index == readIndex && writeIndex > index;
  }

  private void restartAt(long index) {
    close();
    readIndex = index;
    writeIndex = index;
    isStopped = false;
    failure = null;
    producer = Thread.ofPlatform().daemon().name("rectiflow-data").start(this::fillRing);
  }

  private void awaitMicroBatch(long index) {
    waitingThread = Thread.currentThread();
    while (writeIndex == index && failure == null) {
      LockSupport.park();
    }
    waitingThread = null;
    if (writeIndex == index) {
      if (failure instanceof Error error) {
        throw error;
      }
      throw failure instanceof RuntimeException exception
          ? exception
          : new IllegalStateException(failure);
    }
  }

  private void fillRing() {
    try {
      for (long index = writeIndex; !isStopped; ) {
        if (index - readIndex == ring.length) {
          LockSupport.park();
        } else {
          loader.fill(offset + index * stride, ring[(int) (index % ring.length)]);
          writeIndex = ++index;
          LockSupport.unpark(waitingThread);
        }
      }
    } catch (Throwable thrown) {
      failure = thrown;
      LockSupport.unpark(waitingThread);
    }
  }

  /** Returns once the dataset is no longer being read. */
  @Override
  public void close() {
    isStopped = true;
    LockSupport.unpark(producer);
    boolean wasInterrupted = false;
    while (producer != null) {
      try {
        producer.join();
        producer = null;
      } catch (InterruptedException _) {
        wasInterrupted = true;
      }
    }
    if (wasInterrupted) {
      Thread.currentThread().interrupt();
    }
  }
}

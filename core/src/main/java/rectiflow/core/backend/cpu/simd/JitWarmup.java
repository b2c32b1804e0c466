package rectiflow.core.backend.cpu.simd;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import com.sun.management.ThreadMXBean;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;

/**
 * Triggers JIT compilation of a kernel by calling it on a small buffer in the background. Until C2
 * has compiled it, a kernel allocates every vector on the heap and is hundreds of times slower, so
 * real work would only cause garbage collection and compete with the compiler threads.
 */
public final class JitWarmup implements Runnable {
  private static final int BUFFER_SIZE = 1024;
  private static final int CALLS_PER_POLL = 100;

  /** Emulated vectors are always heap-allocated, so they are polled only once. */
  private static final int MAX_POLL_COUNT = Simd.IS_EMULATED ? 1 : 500;

  private static final long MAX_POLL_INTERVAL_MILLIS = 20;

  /** Uncompiled kernels take about as long for this many flops as compilation takes. */
  private static final AtomicLong FLOPS_BEFORE_WAITING = new AtomicLong(50_000_000);

  private static final Queue<JitWarmup> REQUIRED = new ConcurrentLinkedQueue<>();
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
  private static final ScheduledExecutorService EXECUTOR =
      Executors.newSingleThreadScheduledExecutor(
          Thread.ofPlatform().daemon().name("rectiflow-kernels").factory());
  private static final long BUFFER_ADDRESS =
      Arena.global().allocate(JAVA_FLOAT, BUFFER_SIZE).address() / Float.BYTES;

  static {
    // The Vector API's fallbacks load this class late, which would discard all compiled kernels.
    var _ = MemorySegment.ofArray(new byte[0]);
  }

  /** Completes with whether the kernel stopped allocating, which shows that C2 has compiled it. */
  public final CompletableFuture<Boolean> isCompiled = new CompletableFuture<>();

  private final LongConsumer call;
  private int pollCount;

  private JitWarmup(LongConsumer call) {
    this.call = call;
  }

  /**
   * Starts the warmup of {@code call}, which receives a buffer address and must exercise each
   * branch of the kernel.
   */
  public static JitWarmup start(LongConsumer call) {
    JitWarmup warmup = new JitWarmup(call);
    EXECUTOR.execute(warmup);
    return warmup;
  }

  public static JitWarmup start(Kernel kernel, int readCount, int writeCount) {
    long[] slots = new long[2 * (readCount + writeCount)];
    Kernel.bindStrided(slots, 0, readCount, BUFFER_ADDRESS, 0, 0);
    Kernel.bindStrided(slots, readCount, writeCount, BUFFER_ADDRESS + 2L * LANES, 0, 0);
    int[] iteration = {0};
    return start(_ ->
        kernel.run(
            slots, iteration[0]++ % 8 == 0 ? 2 : 1, iteration[0] % 4 == 0 ? 2 * LANES : LANES));
  }

  /** Makes large runs wait for this kernel. */
  public void markRequired() {
    REQUIRED.add(this);
  }

  /** Waits for the required kernels, once the cumulative {@code flops} exceed a threshold. */
  public static void awaitRequired(long flops) {
    if (!REQUIRED.isEmpty() && FLOPS_BEFORE_WAITING.addAndGet(-flops) < 0) {
      for (JitWarmup next; (next = REQUIRED.poll()) != null; ) {
        next.isCompiled.join();
      }
    }
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // The result is in isCompiled.
  public void run() {
    long allocated = THREADS.getCurrentThreadAllocatedBytes();
    try {
      for (int i = 0; i < CALLS_PER_POLL; i++) {
        call.accept(BUFFER_ADDRESS);
      }
    } catch (RuntimeException | Error thrown) {
      isCompiled.completeExceptionally(thrown);
      return;
    }
    boolean allocates = THREADS.getCurrentThreadAllocatedBytes() != allocated;
    if (allocates && ++pollCount < MAX_POLL_COUNT) {
      EXECUTOR.schedule(
          this, Math.min(pollCount / 4, MAX_POLL_INTERVAL_MILLIS), TimeUnit.MILLISECONDS);
    } else {

      isCompiled.complete(!allocates);
    }
  }
}

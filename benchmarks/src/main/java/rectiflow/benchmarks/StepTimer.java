package rectiflow.benchmarks;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.stream.IntStream;

/** Times the steps that follow a warm-up, and counts what all threads allocate during them. */
final class StepTimer {
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

  private final long[] ticks = new long[1 << 20];
  private final double warmUpSeconds;
  private long warmUpEndNanos;
  private int warmUpTicks;
  private final double seconds;
  private final int minSteps;
  private int count;
  private long bytesAtStart;
  private long bytes;

  StepTimer(double warmUpSeconds, double seconds, int minSteps) {
    this.warmUpSeconds = warmUpSeconds;
    this.seconds = seconds;
    this.minSteps = minSteps;
  }

  /** Records a step boundary, and returns whether more steps are needed. */
  boolean tick() {
    long now = System.nanoTime();
    // The first step may compile kernels for any length of time, so the warm-up starts after it.
    if (warmUpTicks < 2) {
      warmUpTicks++;
      warmUpEndNanos = now + (long) (warmUpSeconds * 1e9);
    }
    if (now - warmUpEndNanos < 0) {
      return true;
    }
    if (count == 0) {
      bytesAtStart = THREADS.getTotalThreadAllocatedBytes();
    }
    ticks[count++] = now;
    if (count < ticks.length && (count <= minSteps || now - ticks[0] < seconds * 1e9)) {
      return true;
    }
    bytes = THREADS.getTotalThreadAllocatedBytes() - bytesAtStart;
    return false;
  }

  double medianSeconds() {
    long[] sorted =
        IntStream.range(1, count).mapToLong(i -> ticks[i] - ticks[i - 1]).sorted().toArray();
    return sorted[sorted.length / 2] / 1e9;
  }

  double bytesPerStep() {
    return (double) bytes / (count - 1);
  }
}

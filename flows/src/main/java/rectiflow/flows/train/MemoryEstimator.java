package rectiflow.flows.train;

import java.util.OptionalInt;
import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.MemoryLimitException;
import rectiflow.core.backend.Backend;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.batch.PairSampler;
import rectiflow.flows.batch.Prefetcher;
import rectiflow.flows.coupling.Coupling;

/** Checks whether a training fits in memory, without allocating it. */
public final class MemoryEstimator {
  /** A checkpoint holds four copies of the weights, a snapshot one, and one more is in transit. */
  private static final int WEIGHT_COPY_COUNT = 6;

  private static final int SCALARS_PER_EXAMPLE = 6;

  private MemoryEstimator() {}

  /** The configured micro-batch size, or else the largest power of two below it that fits. */
  public static OptionalInt findMaxMicroBatchSize(TrainingSpec spec, Backend backend) {
    return IntStream.iterate(
            spec.batch().microBatchSize(),
            size -> size >= 1,
            size -> Integer.highestOneBit(size - 1))
        .filter(size -> fitsInMemory(spec, size, backend))
        .findFirst();
  }

  private static boolean fitsInMemory(TrainingSpec spec, int microBatchSize, Backend backend) {
    try {
      TrainingStep step = new TrainingStep(spec, microBatchSize);
      backend.checkMemory(step.graph);
      step.optimizerGraph.ifPresent(optimizer -> backend.checkMemory(optimizer.graph()));
      checkHeap(spec, step);
      return true;
    } catch (InvalidInputException _) {
      // Too large for memory, or too small for batch norm.
      return false;
    }
  }

  /**
   * Throws unless the Java heap can hold the batches and a checkpoint. A backend checks its own.
   */
  public static void checkHeap(TrainingSpec spec, TrainingStep step) {
    long pairSize = 2L * spec.network().shape().size();
    long rowSize =
        pairSize
            + SCALARS_PER_EXAMPLE
            + spec.network().conditionShapes().stream().mapToLong(Shape::size).sum();
    long couplingSize =
        Math.min(
            Coupling.MAX_POINTS,
            PairSampler.getMinibatchSize(spec.formulation().coupling(), spec.batch()));
    long loaderSize =
        (Prefetcher.getCapacity(step.batch) + 1L) * step.batch.size() * rowSize
            + couplingSize * (pairSize + couplingSize);
    long copyCount = WEIGHT_COPY_COUNT + (step.optimizerGraph.isPresent() ? 1L : 0);
    long requiredBytes =
        Float.BYTES
            * (copyCount * step.parameters.countTrainableValues()
                + spec.loaderThreadCount() * loaderSize);
    if (requiredBytes > getFreeHeapBytes()) {
      System.gc();
      if (requiredBytes > getFreeHeapBytes()) {
        throw MemoryLimitException.of(
            requiredBytes,
            getFreeHeapBytes(),
            "the Java heap, which JDK_JAVA_OPTIONS=-Xmx16g would enlarge");
      }
    }
  }

  /** A garbage collector cannot fill the whole heap with large arrays. */
  private static long getFreeHeapBytes() {
    Runtime runtime = Runtime.getRuntime();
    return (runtime.maxMemory() - runtime.totalMemory() + runtime.freeMemory()) / 4 * 3;
  }
}

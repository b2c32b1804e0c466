package rectiflow.flows.batch;

import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * One process's view of a data-parallel group.
 *
 * @param rank its index
 * @param size the process count
 * @param allReduceSum replaces each value by its sum over all processes
 */
public record Communicator(int rank, int size, Consumer<float[]> allReduceSum) {
  /** The value of rank 0. It travels in bytes, which a sum of floats carries exactly. */
  public long broadcast(long value) {
    float[] bytes = new float[Long.BYTES];
    for (int i = 0; i < bytes.length && rank == 0; i++) {
      bytes[i] = (float) ((value >>> (Byte.SIZE * i)) & 0xff);
    }
    allReduceSum.accept(bytes);
    return IntStream.range(0, bytes.length)
        .mapToLong(i -> (long) bytes[i] << (Byte.SIZE * i))
        .sum();
  }

  /**
   * This process's shard. Shards differ by one example at most, and that of rank 0 is never empty.
   */
  public Shard getShard(int totalCount) {
    int start = (int) Math.ceilDiv((long) totalCount * rank, size);
    int end = (int) Math.ceilDiv(totalCount * (rank + 1L), size);
    return new Shard(start, end - start, totalCount);
  }
}

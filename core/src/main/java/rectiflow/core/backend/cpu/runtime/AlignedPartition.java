package rectiflow.core.backend.cpu.runtime;

import rectiflow.core.backend.cpu.simd.Simd;

/**
 * A range partitioned into nearly equal chunks that start at multiples of an alignment, such as the
 * vector or tile width.
 */
public record AlignedPartition(int length, int size) {
  /**
   * The minimum number of chunks of at most {@code maxSize}, before rounding up to {@code
   * alignment}.
   */
  public static AlignedPartition ofMaxSize(int length, int maxSize, int alignment) {
    return ofMaxCount(length, Math.ceilDiv(length, Math.max(1, maxSize)), alignment);
  }

  /** At most {@code count} chunks. */
  public static AlignedPartition ofMaxCount(int length, int count, int alignment) {
    return new AlignedPartition(length, Simd.roundUp(Math.ceilDiv(length, count), alignment));
  }

  public int count() {
    return Math.ceilDiv(length, size);
  }

  public int start(int chunk) {
    return chunk * size;
  }

  public int end(int chunk) {
    return start(chunk) + size(chunk);
  }

  public int size(int chunk) {
    return Math.min(size, length - start(chunk));
  }
}

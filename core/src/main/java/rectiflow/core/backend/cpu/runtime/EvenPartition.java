package rectiflow.core.backend.cpu.runtime;

/** A range partitioned into parts whose sizes differ by at most one. */
public record EvenPartition(int itemCount, int partCount) {
  /** The minimum number of parts of at most {@code maxSize} items. */
  static EvenPartition ofMaxSize(int itemCount, int maxSize) {
    return new EvenPartition(itemCount, Math.ceilDiv(itemCount, Math.max(1, maxSize)));
  }

  /** {@code partCount} parts, clamped to between 1 and {@code itemCount}. */
  public static EvenPartition ofMaxCount(int itemCount, long partCount) {
    return new EvenPartition(itemCount, Math.clamp(partCount, 1, itemCount));
  }

  public int start(int part) {
    return (int) ((long) itemCount * part / partCount);
  }

  public int end(int part) {
    return start(part + 1);
  }

  int size(int part) {
    return end(part) - start(part);
  }

  int maxSize() {
    return Math.ceilDiv(itemCount, partCount);
  }
}

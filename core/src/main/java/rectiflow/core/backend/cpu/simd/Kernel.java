package rectiflow.core.backend.cpu.simd;

/**
 * A vector loop over rows and columns. It requires at least one vector of columns, and handles a
 * remainder with an overlapping final vector.
 */
public interface Kernel {
  /** Each buffer has two slots: its address and its row stride. */
  void run(long[] slots, int rowCount, int columnCount);

  static void bind(long[] slots, int buffer, long address, long rowStride) {
    slots[2 * buffer] = address;
    slots[2 * buffer + 1] = rowStride;
  }

  /** Binds {@code count} buffers whose addresses are {@code step} apart. */
  static void bindStrided(
      long[] slots, int first, int count, long address, long step, long rowStride) {
    for (int i = 0; i < count; i++) {
      bind(slots, first + i, address + i * step, rowStride);
    }
  }
}

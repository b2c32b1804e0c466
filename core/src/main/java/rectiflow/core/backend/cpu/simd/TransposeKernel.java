package rectiflow.core.backend.cpu.simd;

import static jdk.incubator.vector.FloatVector.fromMemorySegment;
import static rectiflow.core.backend.cpu.simd.Simd.ADDRESS_SPACE;
import static rectiflow.core.backend.cpu.simd.Simd.FLOATS;
import static rectiflow.core.backend.cpu.simd.Simd.LANES;
import static rectiflow.core.backend.cpu.simd.Simd.ORDER;
import static rectiflow.core.backend.cpu.simd.Simd.toBytes;

import jdk.incubator.vector.FloatVector;

/** Transposes a matrix in tiles of {@code LANES} x {@code LANES}. */
public final class TransposeKernel {
  /** The required scratch memory, in floats. */
  public static final int SCRATCH_SIZE = 2 * LANES * LANES;

  /** The indices that interleave the first halves of two vectors, and then the second halves. */
  private static final float[] INTERLEAVED = new float[2 * LANES];

  static {
    for (int i = 0; i < INTERLEAVED.length; i++) {
      INTERLEAVED[i] = (float) (i / 2 + i % 2 * LANES);
    }
  }

  private TransposeKernel() {}

  public static void warmUp() {
    JitWarmup.start(memory -> shuffle(memory, 0, memory, 0)).markRequired();
  }

  /** The rows and columns are those of the source. */
  public static void copy(
      long source,
      long sourceStride,
      long target,
      long targetStride,
      int rowCount,
      int columnCount,
      long scratch) {
    if (Math.min(rowCount, columnCount) < LANES) {
      for (long column = 0; column < columnCount; column++) {
        MemoryOps.copyStrided(
            source + column, sourceStride, target + column * targetStride, 1, rowCount);
      }
      return;
    }
    for (int rowStart = 0; rowStart < rowCount; rowStart += LANES) {
      for (int columnStart = 0; columnStart < columnCount; columnStart += LANES) {
        // The last tiles overlap their predecessors.
        int row = Math.min(rowStart, rowCount - LANES);
        int column = Math.min(columnStart, columnCount - LANES);
        transposeTile(
            source + row * sourceStride + column,
            sourceStride,
            target + column * targetStride + row,
            targetStride,
            scratch);
      }
    }
  }

  /** Each shuffle rotates the bits of (row, column) by one, until the two are swapped. */
  private static void transposeTile(
      long source, long sourceStride, long target, long targetStride, long scratch) {
    int stageCount = Integer.numberOfTrailingZeros(LANES);
    for (int stage = 1; stage <= stageCount; stage++) {
      long next = stage == stageCount ? target : scratch + (long) stage % 2 * LANES * LANES;
      long nextStride = stage == stageCount ? targetStride : LANES;
      shuffle(source, sourceStride, next, nextStride);
      source = next;
      sourceStride = nextStride;
    }
  }

  private static void shuffle(long source, long sourceStride, long target, long targetStride) {
    FloatVector firstHalves = FloatVector.fromArray(FLOATS, INTERLEAVED, 0);
    FloatVector secondHalves = FloatVector.fromArray(FLOATS, INTERLEAVED, LANES);
    for (int row = 0; row < LANES / 2; row++, source += sourceStride, target += 2 * targetStride) {
      FloatVector upper = fromMemorySegment(FLOATS, ADDRESS_SPACE, toBytes(source), ORDER);
      FloatVector lower =
          fromMemorySegment(
              FLOATS, ADDRESS_SPACE, toBytes(source + LANES / 2 * sourceStride), ORDER);
      firstHalves.selectFrom(upper, lower).intoMemorySegment(ADDRESS_SPACE, toBytes(target), ORDER);
      secondHalves
          .selectFrom(upper, lower)
          .intoMemorySegment(ADDRESS_SPACE, toBytes(target + targetStride), ORDER);
    }
  }
}

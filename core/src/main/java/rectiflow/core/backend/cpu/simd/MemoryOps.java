package rectiflow.core.backend.cpu.simd;

import static jdk.incubator.vector.FloatVector.fromMemorySegment;
import static rectiflow.core.backend.cpu.simd.Simd.ADDRESS_SPACE;
import static rectiflow.core.backend.cpu.simd.Simd.FLOATS;
import static rectiflow.core.backend.cpu.simd.Simd.LANES;
import static rectiflow.core.backend.cpu.simd.Simd.ORDER;
import static rectiflow.core.backend.cpu.simd.Simd.maskAddress;
import static rectiflow.core.backend.cpu.simd.Simd.toBytes;

import jdk.incubator.vector.FloatVector;
import rectiflow.core.backend.common.ScalarOps;
import rectiflow.core.graph.ElementwiseOp;

/** Copy, fill and reduction kernels, which access exactly {@code count} floats per row. */
public final class MemoryOps {
  private MemoryOps() {}

  public static void warmUp() {
    JitWarmup.start(
            memory -> {
              for (int count = 0; count <= LANES + 1; count = count == 1 ? LANES + 1 : count + 1) {
                copyRows(memory, 0, memory, 0, 1, count);
                copyRows(memory, 0, memory, 0, 2, count);
                fill(memory, count, 0);
                addVectors(memory, memory, count - count % LANES);
              }
            })
        .markRequired();
  }

  public static void copy(long source, long target, int count) {
    copyRows(source, 0, target, 0, 1, count);
  }

  /** The two blocks are the same or do not overlap. */
  public static void copyRows(
      long source, long sourceStride, long target, long targetStride, int rowCount, int count) {
    if (count < LANES) {
      copyShortRows(source, sourceStride, target, targetStride, rowCount, count);
      return;
    }
    for (int row = 0; row < rowCount; row++, source += sourceStride, target += targetStride) {
      for (int i = 0; i < count; i += LANES) {
        long byteOffset = Simd.computeVectorOffset(i, count);
        fromMemorySegment(
                FLOATS, ADDRESS_SPACE, maskAddress(source * Float.BYTES + byteOffset), ORDER)
            .intoMemorySegment(
                ADDRESS_SPACE, maskAddress(target * Float.BYTES + byteOffset), ORDER);
      }
    }
  }

  /**
   * Loop overhead exceeds the cost of copying a few floats, so the longer axis is the inner loop.
   */
  private static void copyShortRows(
      long source, long sourceStride, long target, long targetStride, int rowCount, int count) {
    if (rowCount > count) {
      for (int column = 0; column < count; column++) {
        copyStrided(source + column, sourceStride, target + column, targetStride, rowCount);
      }
    } else {
      for (long row = 0; row < rowCount; row++) {
        copyStrided(source + row * sourceStride, 1, target + row * targetStride, 1, count);
      }
    }
  }

  public static void copyStrided(
      long source, long sourceStride, long target, long targetStride, int count) {
    for (long i = 0; i < count; i++) {
      Simd.store(target + i * targetStride, Simd.load(source + i * sourceStride));
    }
  }

  public static void fill(long target, int count, float value) {
    if (count < LANES) {
      for (int i = 0; i < count; i++) {
        Simd.store(target + i, value);
      }
      return;
    }
    FloatVector values = FloatVector.broadcast(FLOATS, value);
    for (int i = 0; i < count; i += LANES) {
      values.intoMemorySegment(
          ADDRESS_SPACE, toBytes(target) + toBytes(Math.min(i, count - LANES)), ORDER);
    }
  }

  /**
   * Adds source rows to target rows, which may overlap each other. Short rows are processed by
   * column, for longer loops, and in reverse, to preserve the summation order.
   */
  public static void addRows(
      long source, long sourceStride, long target, long targetStride, int rowCount, int count) {
    for (long row = 0; count >= LANES && row < rowCount; row++) {
      accumulate(
          ElementwiseOp.ADD, source + row * sourceStride, target + row * targetStride, count);
    }
    for (int column = count - 1; count < LANES && column >= 0; column--) {
      for (long row = 0, from = source + column, to = target + column;
          row < rowCount;
          row++, from += sourceStride, to += targetStride) {
        Simd.store(to, Simd.load(to) + Simd.load(from));
      }
    }
  }

  /** Reduces {@code source} into {@code target} elementwise, by sum or maximum. */
  public static void accumulate(ElementwiseOp reduction, long source, long target, int count) {
    int vectorizedCount = count - count % LANES;
    if (reduction == ElementwiseOp.ADD) {
      addVectors(source, target, vectorizedCount);
    } else {
      maximizeVectors(source, target, vectorizedCount);
    }
    for (int i = vectorizedCount; i < count; i++) {
      Simd.store(
          target + i, ScalarOps.apply(reduction, Simd.load(target + i), Simd.load(source + i)));
    }
  }

  private static void addVectors(long source, long target, int count) {
    for (int i = 0; i < count; i += LANES) {
      fromMemorySegment(FLOATS, ADDRESS_SPACE, toBytes(source) + toBytes(i), ORDER)
          .add(fromMemorySegment(FLOATS, ADDRESS_SPACE, toBytes(target) + toBytes(i), ORDER))
          .intoMemorySegment(ADDRESS_SPACE, toBytes(target) + toBytes(i), ORDER);
    }
  }

  private static void maximizeVectors(long source, long target, int count) {
    for (int i = 0; i < count; i += LANES) {
      fromMemorySegment(FLOATS, ADDRESS_SPACE, toBytes(source) + toBytes(i), ORDER)
          .max(fromMemorySegment(FLOATS, ADDRESS_SPACE, toBytes(target) + toBytes(i), ORDER))
          .intoMemorySegment(ADDRESS_SPACE, toBytes(target) + toBytes(i), ORDER);
    }
  }

  /**
   * Reduces {@code count} floats, overwriting them. The Vector API's reduction has no specified
   * order, so its result would differ between JIT tiers.
   */
  public static float reduceInPlace(ElementwiseOp reduction, long source, int count) {
    int remaining = count;
    while (remaining >= 2 * LANES) {
      int half = remaining / (2 * LANES) * LANES;
      remaining -= half;
      accumulate(reduction, source + remaining, source, half);
    }
    float sum = Simd.load(source);
    for (int i = 1; i < remaining; i++) {
      sum = ScalarOps.apply(reduction, sum, Simd.load(source + i));
    }
    return sum;
  }
}

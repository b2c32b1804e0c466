package rectiflow.core.backend.cpu.gemm;

import static jdk.incubator.vector.FloatVector.fromMemorySegment;
import static rectiflow.core.backend.cpu.simd.Simd.ADDRESS_SPACE;
import static rectiflow.core.backend.cpu.simd.Simd.FLOATS;
import static rectiflow.core.backend.cpu.simd.Simd.LANES;
import static rectiflow.core.backend.cpu.simd.Simd.ORDER;
import static rectiflow.core.backend.cpu.simd.Simd.SCALAR;
import static rectiflow.core.backend.cpu.simd.Simd.VECTOR_BYTES;
import static rectiflow.core.backend.cpu.simd.Simd.maskAddress;

import jdk.incubator.vector.FloatVector;
import rectiflow.core.backend.cpu.simd.Simd;

/**
 * The GEMM micro-kernels: up to six rows by one, two or four vectors. Addresses are in bytes.
 * Accumulators stay in registers only as local variables, so each width is unrolled by hand.
 *
 * <p>The store loop shifts the accumulators up by one row per iteration. With a separate store for
 * each accumulator, the method is too large for C1, and HotSpot may then never compile it with C2.
 */
public final class GemmMicroKernels {
  /** The height of a tile. */
  public static final int TILE_HEIGHT = 6;

  /** The width of the widest tile that this processor's registers hold. */
  public static final int TILE_WIDTH = LANES * (!Simd.HAS_FMA ? 1 : Simd.HAS_32_REGISTERS ? 4 : 2);

  /** In bytes. */
  record Strides(long aRow, long aColumn, long bRow, long cRow) {}

  private GemmMicroKernels() {}

  static void multiplyFourVectors(
      Strides strides, long a, long b, long c, int rowCount, int depth, boolean accumulate) {
    long a1 = maskAddress(Math.min(1, rowCount - 1) * strides.aRow);
    long a2 = maskAddress(Math.min(2, rowCount - 1) * strides.aRow);
    long a3 = maskAddress(Math.min(3, rowCount - 1) * strides.aRow);
    long a4 = maskAddress(Math.min(4, rowCount - 1) * strides.aRow);
    long a5 = maskAddress(Math.min(5, rowCount - 1) * strides.aRow);
    FloatVector zero = FloatVector.zero(FLOATS);
    FloatVector s00 = zero, s01 = zero, s02 = zero, s03 = zero;
    FloatVector s10 = zero, s11 = zero, s12 = zero, s13 = zero;
    FloatVector s20 = zero, s21 = zero, s22 = zero, s23 = zero;
    FloatVector s30 = zero, s31 = zero, s32 = zero, s33 = zero;
    FloatVector s40 = zero, s41 = zero, s42 = zero, s43 = zero;
    FloatVector s50 = zero, s51 = zero, s52 = zero, s53 = zero;
    for (int k = 0; k < depth; k++) {
      a = maskAddress(a);
      b = maskAddress(b);
      FloatVector b0 = fromMemorySegment(FLOATS, ADDRESS_SPACE, b, ORDER);
      FloatVector b1 = fromMemorySegment(FLOATS, ADDRESS_SPACE, b + VECTOR_BYTES, ORDER);
      FloatVector b2 = fromMemorySegment(FLOATS, ADDRESS_SPACE, b + 2L * VECTOR_BYTES, ORDER);
      FloatVector b3 = fromMemorySegment(FLOATS, ADDRESS_SPACE, b + 3L * VECTOR_BYTES, ORDER);
      FloatVector x = FloatVector.broadcast(FLOATS, ADDRESS_SPACE.get(SCALAR, a));
      s00 = x.fma(b0, s00);
      s01 = x.fma(b1, s01);
      s02 = x.fma(b2, s02);
      s03 = x.fma(b3, s03);
      x = FloatVector.broadcast(FLOATS, ADDRESS_SPACE.get(SCALAR, a + a1));
      s10 = x.fma(b0, s10);
      s11 = x.fma(b1, s11);
      s12 = x.fma(b2, s12);
      s13 = x.fma(b3, s13);
      x = FloatVector.broadcast(FLOATS, ADDRESS_SPACE.get(SCALAR, a + a2));
      s20 = x.fma(b0, s20);
      s21 = x.fma(b1, s21);
      s22 = x.fma(b2, s22);
      s23 = x.fma(b3, s23);
      x = FloatVector.broadcast(FLOATS, ADDRESS_SPACE.get(SCALAR, a + a3));
      s30 = x.fma(b0, s30);
      s31 = x.fma(b1, s31);
      s32 = x.fma(b2, s32);
      s33 = x.fma(b3, s33);
      x = FloatVector.broadcast(FLOATS, ADDRESS_SPACE.get(SCALAR, a + a4));
      s40 = x.fma(b0, s40);
      s41 = x.fma(b1, s41);
      s42 = x.fma(b2, s42);
      s43 = x.fma(b3, s43);
      x = FloatVector.broadcast(FLOATS, ADDRESS_SPACE.get(SCALAR, a + a5));
      s50 = x.fma(b0, s50);
      s51 = x.fma(b1, s51);
      s52 = x.fma(b2, s52);
      s53 = x.fma(b3, s53);
      a += strides.aColumn;
      b += strides.bRow;
    }
    for (int row = 0; row < rowCount; row++, c += strides.cRow) {
      c = maskAddress(c);
      if (accumulate) {
        s00 = s00.add(fromMemorySegment(FLOATS, ADDRESS_SPACE, c, ORDER));
        s01 = s01.add(fromMemorySegment(FLOATS, ADDRESS_SPACE, c + VECTOR_BYTES, ORDER));
        s02 = s02.add(fromMemorySegment(FLOATS, ADDRESS_SPACE, c + 2L * VECTOR_BYTES, ORDER));
        s03 = s03.add(fromMemorySegment(FLOATS, ADDRESS_SPACE, c + 3L * VECTOR_BYTES, ORDER));
      }
      s00.intoMemorySegment(ADDRESS_SPACE, c, ORDER);
      s01.intoMemorySegment(ADDRESS_SPACE, c + VECTOR_BYTES, ORDER);
      s02.intoMemorySegment(ADDRESS_SPACE, c + 2L * VECTOR_BYTES, ORDER);
      s03.intoMemorySegment(ADDRESS_SPACE, c + 3L * VECTOR_BYTES, ORDER);
      s00 = s10;
      s01 = s11;
      s02 = s12;
      s03 = s13;
      s10 = s20;
      s11 = s21;
      s12 = s22;
      s13 = s23;
      s20 = s30;
      s21 = s31;
      s22 = s32;
      s23 = s33;
      s30 = s40;
      s31 = s41;
      s32 = s42;
      s33 = s43;
      s40 = s50;
      s41 = s51;
      s42 = s52;
      s43 = s53;
    }
  }

  static void multiplyTwoVectors(
      Strides strides, long a, long b, long c, int rowCount, int depth, boolean accumulate) {
    long a1 = maskAddress(Math.min(1, rowCount - 1) * strides.aRow);
    long a2 = maskAddress(Math.min(2, rowCount - 1) * strides.aRow);
    long a3 = maskAddress(Math.min(3, rowCount - 1) * strides.aRow);
    long a4 = maskAddress(Math.min(4, rowCount - 1) * strides.aRow);
    long a5 = maskAddress(Math.min(5, rowCount - 1) * strides.aRow);
    FloatVector zero = FloatVector.zero(FLOATS);
    FloatVector s00 = zero, s01 = zero;
    FloatVector s10 = zero, s11 = zero;
    FloatVector s20 = zero, s21 = zero;
    FloatVector s30 = zero, s31 = zero;
    FloatVector s40 = zero, s41 = zero;
    FloatVector s50 = zero, s51 = zero;
    for (int k = 0; k < depth; k++) {
      a = maskAddress(a);
      b = maskAddress(b);
      FloatVector b0 = fromMemorySegment(FLOATS, ADDRESS_SPACE, b, ORDER);
      FloatVector b1 = fromMemorySegment(FLOATS, ADDRESS_SPACE, b + VECTOR_BYTES, ORDER);
      FloatVector x = FloatVector.broadcast(FLOATS, ADDRESS_SPACE.get(SCALAR, a));
      s00 = x.fma(b0, s00);
      s01 = x.fma(b1, s01);
      x = FloatVector.broadcast(FLOATS, ADDRESS_SPACE.get(SCALAR, a + a1));
      s10 = x.fma(b0, s10);
      s11 = x.fma(b1, s11);
      x = FloatVector.broadcast(FLOATS, ADDRESS_SPACE.get(SCALAR, a + a2));
      s20 = x.fma(b0, s20);
      s21 = x.fma(b1, s21);
      x = FloatVector.broadcast(FLOATS, ADDRESS_SPACE.get(SCALAR, a + a3));
      s30 = x.fma(b0, s30);
      s31 = x.fma(b1, s31);
      x = FloatVector.broadcast(FLOATS, ADDRESS_SPACE.get(SCALAR, a + a4));
      s40 = x.fma(b0, s40);
      s41 = x.fma(b1, s41);
      x = FloatVector.broadcast(FLOATS, ADDRESS_SPACE.get(SCALAR, a + a5));
      s50 = x.fma(b0, s50);
      s51 = x.fma(b1, s51);
      a += strides.aColumn;
      b += strides.bRow;
    }
    for (int row = 0; row < rowCount; row++, c += strides.cRow) {
      c = maskAddress(c);
      if (accumulate) {
        s00 = s00.add(fromMemorySegment(FLOATS, ADDRESS_SPACE, c, ORDER));
        s01 = s01.add(fromMemorySegment(FLOATS, ADDRESS_SPACE, c + VECTOR_BYTES, ORDER));
      }
      s00.intoMemorySegment(ADDRESS_SPACE, c, ORDER);
      s01.intoMemorySegment(ADDRESS_SPACE, c + VECTOR_BYTES, ORDER);
      s00 = s10;
      s01 = s11;
      s10 = s20;
      s11 = s21;
      s20 = s30;
      s21 = s31;
      s30 = s40;
      s31 = s41;
      s40 = s50;
      s41 = s51;
    }
  }

  /** This tile is load-bound, so it uses no FMA, and also serves processors without FMA. */
  static void multiplyOneVector(
      Strides strides, long a, long b, long c, int rowCount, int depth, boolean accumulate) {
    long a1 = maskAddress(Math.min(1, rowCount - 1) * strides.aRow);
    long a2 = maskAddress(Math.min(2, rowCount - 1) * strides.aRow);
    long a3 = maskAddress(Math.min(3, rowCount - 1) * strides.aRow);
    long a4 = maskAddress(Math.min(4, rowCount - 1) * strides.aRow);
    long a5 = maskAddress(Math.min(5, rowCount - 1) * strides.aRow);
    FloatVector zero = FloatVector.zero(FLOATS);
    FloatVector s00 = zero;
    FloatVector s10 = zero;
    FloatVector s20 = zero;
    FloatVector s30 = zero;
    FloatVector s40 = zero;
    FloatVector s50 = zero;
    for (int k = 0; k < depth; k++) {
      a = maskAddress(a);
      b = maskAddress(b);
      FloatVector b0 = fromMemorySegment(FLOATS, ADDRESS_SPACE, b, ORDER);
      s00 = b0.mul(ADDRESS_SPACE.get(SCALAR, a)).add(s00);
      s10 = b0.mul(ADDRESS_SPACE.get(SCALAR, a + a1)).add(s10);
      s20 = b0.mul(ADDRESS_SPACE.get(SCALAR, a + a2)).add(s20);
      s30 = b0.mul(ADDRESS_SPACE.get(SCALAR, a + a3)).add(s30);
      s40 = b0.mul(ADDRESS_SPACE.get(SCALAR, a + a4)).add(s40);
      s50 = b0.mul(ADDRESS_SPACE.get(SCALAR, a + a5)).add(s50);
      a += strides.aColumn;
      b += strides.bRow;
    }
    for (int row = 0; row < rowCount; row++, c += strides.cRow) {
      c = maskAddress(c);
      if (accumulate) {
        s00 = s00.add(fromMemorySegment(FLOATS, ADDRESS_SPACE, c, ORDER));
      }
      s00.intoMemorySegment(ADDRESS_SPACE, c, ORDER);
      s00 = s10;
      s10 = s20;
      s20 = s30;
      s30 = s40;
      s40 = s50;
    }
  }
}

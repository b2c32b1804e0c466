package rectiflow.core.backend.cpu.gemm;

import static rectiflow.core.backend.cpu.gemm.GemmMicroKernels.TILE_HEIGHT;
import static rectiflow.core.backend.cpu.gemm.GemmMicroKernels.TILE_WIDTH;
import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import rectiflow.core.backend.cpu.runtime.AlignedPartition;
import rectiflow.core.backend.cpu.simd.JitWarmup;
import rectiflow.core.backend.cpu.simd.Simd;

/**
 * C = A B for cache-resident matrices, in tiles whose accumulators stay in registers. Rows of B and
 * C are accessed up to the next multiple of the vector width. A may have any strides.
 */
public final class Gemm {
  private static final int MAX_DEPTH = 384;

  private final GemmMicroKernels.Strides strides;
  private final MatrixLayout bLayout;
  private final MatrixLayout cLayout;

  /** For a row-major B and C. */
  public Gemm(int aRowStride, int aColumnStride, int bRowStride, int cRowStride) {
    this(
        aRowStride,
        aColumnStride,
        MatrixLayout.rowMajor(bRowStride),
        MatrixLayout.rowMajor(cRowStride));
  }

  public Gemm(int aRowStride, int aColumnStride, MatrixLayout bLayout, MatrixLayout cLayout) {
    this.bLayout = bLayout;
    this.cLayout = cLayout;
    strides =
        new GemmMicroKernels.Strides(
            (long) aRowStride * Float.BYTES,
            (long) aColumnStride * Float.BYTES,
            (long) bLayout.rowStride() * Float.BYTES,
            (long) cLayout.rowStride() * Float.BYTES);
  }

  /**
   * Partitions the reduction axis into cache-sized chunks. Batched and single GEMMs use the same
   * partition, so attention is bitwise independent of the batch size.
   */
  public static AlignedPartition partitionDepth(int depth) {
    return AlignedPartition.ofMaxSize(depth, MAX_DEPTH, LANES);
  }

  public static void warmUp() {
    Gemm gemm = new Gemm(0, 0, 0, 0);
    for (int width = TILE_WIDTH; width >= LANES; width /= 2) {
      int columnCount = width;
      int[] iteration = {0};
      JitWarmup.start(memory ->
              gemm.multiply(
                  memory,
                  memory,
                  memory + TILE_WIDTH,
                  iteration[0]++ % 7 == 0 ? 2 : 1,
                  iteration[0] % 5 == 0 ? 2 : 1,
                  columnCount,
                  iteration[0] % 3 == 0))
          .markRequired();
    }
  }

  /** Multiplies A (rows x depth) by B (depth x columns), and sets C to that or adds it to C. */
  public void multiply(
      long a, long b, long c, int rowCount, int depth, int columnCount, boolean accumulate) {
    for (int column = 0; column < columnCount; ) {
      int width =
          Math.min(TILE_WIDTH, Integer.highestOneBit(Simd.roundUp(columnCount - column, LANES)));
      long right = (b + bLayout.offset(0, column)) * Float.BYTES;
      long cPanel = (c + cLayout.offset(0, column)) * Float.BYTES;
      for (int row = 0; row < rowCount; row += TILE_HEIGHT) {
        long left = a * Float.BYTES + row * strides.aRow();
        long result = cPanel + row * strides.cRow();
        int height = Math.min(TILE_HEIGHT, rowCount - row);
        switch (width / LANES) {
          case 4 ->
              GemmMicroKernels.multiplyFourVectors(
                  strides, left, right, result, height, depth, accumulate);
          case 2 ->
              GemmMicroKernels.multiplyTwoVectors(
                  strides, left, right, result, height, depth, accumulate);
          default ->
              GemmMicroKernels.multiplyOneVector(
                  strides, left, right, result, height, depth, accumulate);
        }
      }
      column += width;
    }
  }
}

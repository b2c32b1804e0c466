package rectiflow.core.backend.cpu.gemm;

import static rectiflow.core.backend.cpu.gemm.GemmMicroKernels.TILE_WIDTH;
import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import rectiflow.core.backend.cpu.simd.Simd;

/** The memory layout of a matrix. A panel is as wide as the widest GEMM tile. */
public record MatrixLayout(int rowStride, long panelStride) {
  public static MatrixLayout rowMajor(int rowStride) {
    return new MatrixLayout(rowStride, TILE_WIDTH);
  }

  /** Stores each panel contiguously, so that a micro-kernel reads sequentially. */
  public static MatrixLayout packed(int rowCount, int columnCount) {
    int width = Math.min(TILE_WIDTH, Simd.roundUp(columnCount, LANES));
    return new MatrixLayout(width, (long) rowCount * width);
  }

  public static long computePackedSize(int rowCount, int columnCount) {
    return Math.ceilDiv(columnCount, TILE_WIDTH) * packed(rowCount, columnCount).panelStride;
  }

  public long offset(int row, int column) {
    return column / TILE_WIDTH * panelStride + (long) row * rowStride + column % TILE_WIDTH;
  }
}

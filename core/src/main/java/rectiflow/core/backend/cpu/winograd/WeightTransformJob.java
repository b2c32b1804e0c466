package rectiflow.core.backend.cpu.winograd;

import static rectiflow.core.backend.cpu.gemm.GemmMicroKernels.TILE_WIDTH;

import rectiflow.core.backend.cpu.gemm.Gemm;
import rectiflow.core.backend.cpu.gemm.MatrixLayout;
import rectiflow.core.backend.cpu.runtime.AlignedPartition;
import rectiflow.core.backend.cpu.runtime.Job;

/**
 * Multiplies a small matrix by a batch of planes, which transforms weights to or from the Winograd
 * domain. A task covers a row range of one panel.
 */
final class WeightTransformJob implements Job {
  private static final int FLOATS_PER_TASK = 2048;

  /** A strided batch of matrices of one shape. */
  record MatrixBatch(long address, int planeCount, int planeStride, MatrixLayout layout) {
    long getAddress(int row, int column) {
      return address + layout.offset(row, column);
    }
  }

  private final Gemm gemm;
  private final long matrix;
  private final MatrixBatch source;
  private final MatrixBatch target;
  private final AlignedPartition rows;
  private final AlignedPartition panels;

  /** The matrix has a row for each plane of the target, unless it is {@code transposed}. */
  WeightTransformJob(
      long matrix,
      boolean transposed,
      MatrixBatch source,
      MatrixBatch target,
      int rows,
      int columns) {
    this.matrix = matrix;
    this.source = source;
    this.target = target;
    this.rows = AlignedPartition.ofMaxSize(rows, FLOATS_PER_TASK / TILE_WIDTH, 1);
    panels = new AlignedPartition(columns, TILE_WIDTH);
    gemm =
        new Gemm(
            transposed ? 1 : source.planeCount,
            transposed ? target.planeCount : 1,
            source.planeStride,
            target.planeStride);
  }

  @Override
  public int taskCount() {
    return rows.count() * panels.count();
  }

  @Override
  public void run(int task, long scratch) {
    int column = panels.start(task % panels.count());
    int width = panels.size(task % panels.count());
    int end = rows.end(task / panels.count());
    for (int row = rows.start(task / panels.count()); row < end; row++) {
      gemm.multiply(
          matrix,
          source.getAddress(row, column),
          target.getAddress(row, column),
          target.planeCount,
          source.planeCount,
          width,
          false);
    }
  }
}

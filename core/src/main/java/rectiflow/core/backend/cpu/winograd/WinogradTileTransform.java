package rectiflow.core.backend.cpu.winograd;

import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import org.apache.commons.math3.linear.RealMatrix;
import rectiflow.core.backend.cpu.runtime.AlignedPartition;
import rectiflow.core.backend.cpu.runtime.Workspace;
import rectiflow.core.backend.cpu.simd.Kernel;
import rectiflow.core.backend.cpu.simd.MemoryOps;
import rectiflow.core.backend.cpu.simd.Simd;
import rectiflow.core.tensor.Shape;

/**
 * The Winograd tile transform of a convolution's input or output. A strided image is treated as a
 * smaller one with more channels, whose cells are stride x stride pixels, so that the kernel has
 * stride 1.
 *
 * <p>A transformed tile is one row in each of points x points planes. Adjacent tiles are
 * transformed together: vertically over whole lines, and then horizontally.
 */
final class WinogradTileTransform {
  /** The maximum floats in an intermediate line, so that six lines stay in the cache. */
  private static final int MAX_LINE_SIZE = 2048;

  private static final ThreadLocal<long[]> SLOTS =
      ThreadLocal.withInitial(() -> new long[8 * WinogradMatrices.MAX_POINT_COUNT]);

  /**
   * A tensor in memory, with implicit zero padding.
   *
   * @param top the pixels of padding above the first cell
   * @param left the pixels of padding to its left
   */
  record PaddedTensor(long address, Shape shape, int stride, int top, int left) {
    int cellSize() {
      return stride * stride * shape.dim(3);
    }

    int paddedCellSize() {
      return Simd.roundUp(cellSize(), LANES);
    }

    int countCells(int axis) {
      return Math.ceilDiv(shape.dim(axis) + (axis == 1 ? top : left), stride);
    }
  }

  /** The tile rows and columns of one example, and the tile stride in cells. */
  record Grid(int rowCount, int columnCount, int step) {
    static Grid covering(PaddedTensor tensor, int step) {
      return new Grid(
          Math.ceilDiv(tensor.countCells(1), step), Math.ceilDiv(tensor.countCells(2), step), step);
    }
  }

  /** The stride between tiles in a plane. */
  final int rowStride;

  private final PaddedTensor tensor;
  private final Grid grid;
  private final TransformKernel transformKernel;
  private final boolean readsTensor;
  private final int pointCount;
  private final int cellCount;
  private final int height;
  private final int tensorLineSize;
  private final int cellWidth;
  private final int tilesPerGroup;
  private final int lineStride;
  private final long zeros;

  /**
   * Transforms from the tensor to planes if {@code readsTensor}, and from planes to the tensor
   * otherwise.
   */
  WinogradTileTransform(
      PaddedTensor tensor,
      Grid grid,
      RealMatrix transform,
      boolean readsTensor,
      Workspace workspace) {
    this.tensor = tensor;
    this.grid = grid;
    this.readsTensor = readsTensor;
    transformKernel = TransformKernel.of(transform);
    pointCount = readsTensor ? transformKernel.outputCount() : transformKernel.inputCount();
    cellCount = readsTensor ? transformKernel.inputCount() : transformKernel.outputCount();
    height = tensor.shape.dim(1);
    tensorLineSize = tensor.shape.dim(2) * tensor.shape.dim(3);
    cellWidth = tensor.stride * tensor.shape.dim(3);
    rowStride = tensor.paddedCellSize();
    tilesPerGroup =
        AlignedPartition.ofMaxSize(grid.columnCount, MAX_LINE_SIZE / (grid.step * cellWidth), 1)
            .size();
    lineStride = Simd.computeRowStride(computeSpan(tilesPerGroup));
    zeros = workspace.allocateZeros(lineStride);
  }

  /** The size of the intermediate lines, plus one line for out-of-bounds writes. */
  long scratchSize() {
    return (pointCount + 1L) * lineStride;
  }

  private int computeSpan(int tileCount) {
    return ((tileCount - 1) * grid.step + cellCount) * cellWidth;
  }

  /** Transforms some tiles between the tensor and the first rows of planes. */
  void transform(int firstTile, int count, long planes, long planeStride, long scratch) {
    long[] slots = SLOTS.get();
    for (int doneCount = 0; doneCount < count; ) {
      int tileRow = (firstTile + doneCount) / grid.columnCount;
      int column = firstTile + doneCount - tileRow * grid.columnCount;
      int tileCount =
          Math.min(Math.min(tilesPerGroup, count - doneCount), grid.columnCount - column);
      for (int phase = 0; phase < tensor.stride; phase++) {
        long rows = planes + (long) doneCount * rowStride + (long) phase * cellWidth;
        if (readsTensor) {
          transformVertically(slots, tileRow, column, tileCount, phase, scratch);
        }
        transformHorizontally(slots, tileCount, rows, planeStride, scratch);
        if (!readsTensor) {
          transformVertically(slots, tileRow, column, tileCount, phase, scratch);
        }
      }
      doneCount += tileCount;
    }
  }

  /** The pass between the tensor and the lines. */
  private void transformVertically(
      long[] slots, int tileRow, int column, int tileCount, int phase, long lines) {
    int example = tileRow / grid.rowCount;
    int top = (tileRow - example * grid.rowCount) * grid.step * tensor.stride - tensor.top + phase;
    int left = column * grid.step * cellWidth - tensor.left * cellWidth / tensor.stride;
    int span = computeSpan(tileCount);
    int start = Math.max(0, -left);
    int end = Math.clamp(tensorLineSize - left, start, span);
    if (readsTensor) {
      MemoryOps.copyRows(zeros, 0, lines, lineStride, pointCount, start);
      MemoryOps.copyRows(zeros, 0, lines + end, lineStride, pointCount, span - end);
    }
    long origin = tensor.address + (long) example * height * tensorLineSize + left + start;
    long paddingAddress = readsTensor ? zeros : lines + (long) pointCount * lineStride;
    for (int cell = 0; cell < cellCount; cell++) {
      int y = top + cell * tensor.stride;
      Kernel.bind(
          slots,
          readsTensor ? cell : pointCount + cell,
          y >= 0 && y < height ? origin + (long) y * tensorLineSize : paddingAddress,
          0);
    }
    for (int point = 0; point < pointCount; point++) {
      Kernel.bind(
          slots,
          readsTensor ? cellCount + point : point,
          lines + (long) point * lineStride + start,
          0);
    }
    if (end > start) {
      transformKernel.kernel().run(slots, 1, end - start);
    }
  }

  /** The pass between the lines and the planes. */
  private void transformHorizontally(
      long[] slots, int tileCount, long planes, long planeStride, long lines) {
    int firstCell = readsTensor ? 0 : pointCount;
    int firstPoint = readsTensor ? cellCount : 0;
    for (long line = 0; line < pointCount; line++) {
      Kernel.bindStrided(
          slots,
          firstCell,
          cellCount,
          lines + line * lineStride,
          cellWidth,
          (long) grid.step * cellWidth);
      Kernel.bindStrided(
          slots,
          firstPoint,
          pointCount,
          planes + line * pointCount * planeStride,
          planeStride,
          rowStride);
      transformKernel.kernel().run(slots, tileCount, cellWidth);
    }
  }
}

package rectiflow.core.backend.cpu.fused;

import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import rectiflow.core.backend.common.ScalarOps;
import rectiflow.core.backend.cpu.simd.Kernel;
import rectiflow.core.backend.cpu.simd.MemoryOps;
import rectiflow.core.backend.cpu.simd.Simd;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.tensor.View;

/**
 * One buffer of a fused step, accessed block by block. Kernels need whole contiguous vectors, so
 * any other block is staged in a register: a block of scratch memory.
 */
final class BlockOperand {
  final long address;
  final boolean variesByRow;

  private final View view;
  private final int rowStride;
  private final int columnStride;
  private final long register;

  BlockOperand(long address, View view, long register) {
    this.address = address;
    this.view = view;
    this.register = register;
    rowStride = view.stride(-2);
    columnStride = view.stride(-1);
    variesByRow = rowStride != 0;
  }

  /** The buffer offset of the plane that starts at {@code element}. */
  int planeOffset(int element) {
    return view.position(element);
  }

  int offset(int row, int column) {
    return row * rowStride + column * columnStride;
  }

  /** Whether {@code mergeFactor} consecutive rows are contiguous. */
  boolean isContiguous(int mergeFactor) {
    return columnStride == 1 && (mergeFactor == 1 || variesByRow);
  }

  void bindDirectly(long[] slots, int buffer, int offset, int mergeFactor) {
    Kernel.bind(slots, buffer, address + offset, (long) mergeFactor * rowStride);
  }

  void bindRegister(long[] slots, int buffer, int paddedWidth, long scratch) {
    Kernel.bind(slots, buffer, scratch + register, variesByRow ? paddedWidth : 0);
  }

  /** Fills the register from the block at an offset. */
  void expand(int offset, int rowCount, int columnCount, int mergeFactor, long scratch) {
    int paddedWidth = Simd.roundUp(columnCount, LANES);
    for (long row = 0; row < (variesByRow ? rowCount : 1); row++) {
      long source = address + offset + row * rowStride;
      if (columnStride == 0) {
        MemoryOps.fill(scratch + register + row * paddedWidth, paddedWidth, Simd.load(source));
      } else if (mergeFactor > 1) {
        MemoryOps.copyRows(
            source,
            0,
            scratch + register,
            columnCount / mergeFactor,
            mergeFactor,
            columnCount / mergeFactor);
      } else {
        MemoryOps.copyStrided(
            source, columnStride, scratch + register + row * paddedWidth, 1, columnCount);
      }
    }
  }

  void clear(float value, int rowCount, int paddedWidth, long scratch) {
    MemoryOps.fill(scratch + register, variesByRow ? rowCount * paddedWidth : paddedWidth, value);
  }

  /**
   * The transpose of {@link #expand}: combines the register into the block at {@code target}, or
   * with {@link ElementwiseOp#COPY} writes it there.
   */
  void fold(
      ElementwiseOp reduction,
      long target,
      int rowCount,
      int columnCount,
      int mergeFactor,
      long scratch) {
    int paddedWidth = Simd.roundUp(columnCount, LANES);
    for (long row = 0; row < (variesByRow ? rowCount : 1); row++) {
      long source = scratch + register + row * paddedWidth;
      long result = target + row * mergeFactor * rowStride;
      if (reduction == ElementwiseOp.COPY) {
        if (columnStride > 1) {
          MemoryOps.copyStrided(source, 1, result, columnStride, columnCount);
        } else {
          MemoryOps.copy(source, result, columnCount);
        }
      } else if (columnStride == 0) {
        Simd.store(
            result,
            ScalarOps.apply(
                reduction,
                Simd.load(result),
                MemoryOps.reduceInPlace(reduction, source, columnCount)));
      } else {
        int length = variesByRow ? columnCount : columnCount / mergeFactor;
        for (int start = 0; start < columnCount; start += length) {
          MemoryOps.accumulate(reduction, source + start, result, length);
        }
      }
    }
  }
}

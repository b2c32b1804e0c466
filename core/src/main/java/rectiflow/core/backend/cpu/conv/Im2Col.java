package rectiflow.core.backend.cpu.conv;

import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import rectiflow.core.backend.cpu.simd.MemoryOps;
import rectiflow.core.backend.cpu.simd.Simd;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.Convolution.Operand;
import rectiflow.core.graph.KernelSpec;

/**
 * The im2col matrix of the input: one row per output pixel, with that pixel's input patch. A
 * convolution is this matrix times the weight. Only one cache-sized block of it is materialized at
 * a time.
 */
final class Im2Col {
  private final long input;
  private final KernelSpec vertical;
  private final KernelSpec horizontal;
  private final int height;
  private final int channels;
  private final int outputHeight;
  private final int outputWidth;

  /** The floats in one line of the input, and in one line of a patch. */
  private final int inputLineSize;

  private final int patchLineSize;

  private final boolean isIdentity;

  Im2Col(ConvDescriptor descriptor) {
    Convolution convolution = descriptor.convolution();
    input = descriptor.input();
    vertical = convolution.vertical();
    horizontal = convolution.horizontal();
    height = convolution.input().dim(1);
    channels = convolution.inputChannels();
    outputHeight = convolution.shape(Operand.OUTPUT).dim(1);
    outputWidth = convolution.shape(Operand.OUTPUT).dim(2);
    inputLineSize = convolution.input().dim(2) * channels;
    patchLineSize = horizontal.size() * channels;
    isIdentity = vertical.equals(KernelSpec.POINT) && horizontal.equals(KernelSpec.POINT);
  }

  /** Whether the input already is the im2col matrix, as in a 1x1 convolution. */
  boolean isIdentity() {
    return isIdentity;
  }

  /**
   * The row stride of a block. It has padding, since a short segment is copied as a whole vector.
   */
  static int computeBlockStride(int columnCount) {
    return Simd.computeRowStride(columnCount + LANES - 1);
  }

  /** im2col: copies columns {@code from} to {@code to} of some rows into {@code patchBlock}. */
  void gather(int firstRow, int rowCount, int from, int to, long patchBlock, int stride) {
    visit(firstRow, rowCount, from, to, patchBlock, stride, true, 0, Integer.MAX_VALUE);
  }

  /**
   * col2im: adds {@code patchBlock} to the input, within lines {@code firstLine} to {@code
   * endLine}.
   */
  void scatter(
      int firstRow,
      int rowCount,
      int from,
      int to,
      long patchBlock,
      int stride,
      int firstLine,
      int endLine) {
    visit(firstRow, rowCount, from, to, patchBlock, stride, false, firstLine, endLine);
  }

  private void visit(
      int firstRow,
      int rowCount,
      int from,
      int to,
      long patchBlock,
      int stride,
      boolean gather,
      int firstLine,
      int endLine) {
    int firstTap = from / patchLineSize;
    int endTap = Math.ceilDiv(to, patchLineSize);
    for (int row = firstRow; row < firstRow + rowCount; ) {
      // The pixels of one output line read the same input lines.
      int outputLine = row / outputWidth;
      int firstOutputX = row % outputWidth;
      int count = Math.min(firstRow + rowCount - row, outputWidth - firstOutputX);
      for (int tap = firstTap; tap < endTap; tap++) {
        int y = vertical.computeInputStart(outputLine % outputHeight) + tap;
        int line = outputLine / outputHeight * height + y;
        boolean inside = y >= 0 && y < height && line >= firstLine && line < endLine;
        int start = Math.max(from - tap * patchLineSize, 0);
        int length = Math.min(to - tap * patchLineSize, patchLineSize) - start;
        long segment =
            patchBlock + (long) (row - firstRow) * stride + (tap * patchLineSize + start - from);
        int x = horizontal.computeInputStart(firstOutputX) * channels + start;
        long source = input + (long) line * inputLineSize;
        if (inside || gather) {
          visitSegments(
              source, inside ? inputLineSize : 0, x, segment, stride, length, count, gather);
        }
      }
      row += count;
    }
  }

  /**
   * Segments that are entirely within the input line are copied together, and clipped ones singly.
   */
  private void visitSegments(
      long line,
      int lineLength,
      int firstX,
      long firstSegment,
      int stride,
      int length,
      int count,
      boolean gather) {
    int step = horizontal.stride() * channels;
    for (int i = 0; i < count; ) {
      int x = firstX + i * step;
      long segment = firstSegment + (long) i * stride;
      int start = Math.max(0, -x);
      int size = Math.min(length, lineLength - x) - start;
      int segmentCount =
          size < length ? 1 : Math.min(count - i, (lineLength - x - length) / step + 1);
      if (gather && size < length) {
        MemoryOps.fill(segment, Math.max(length, LANES), 0);
      }
      if (gather) {
        MemoryOps.copyRows(
            line + x + start,
            step,
            segment + start,
            stride,
            segmentCount,
            size < length ? size : Math.max(length, LANES));
      } else {
        MemoryOps.addRows(segment + start, stride, line + x + start, step, segmentCount, size);
      }
      i += segmentCount;
    }
  }

  /** The first row whose patch overlaps input {@code line} or a later one. */
  int findFirstOverlappingRow(int line) {
    int outputY =
        Math.ceilDiv(line % height + vertical.padding() - vertical.size() + 1, vertical.stride());
    return (line / height * outputHeight + Math.clamp(outputY, 0, outputHeight)) * outputWidth;
  }

  /** One past the last row whose patch starts at or before input {@code line}. */
  int findEndOverlappingRow(int line) {
    int outputY = (line % height + vertical.padding()) / vertical.stride() + 1;
    return (line / height * outputHeight + Math.min(outputY, outputHeight)) * outputWidth;
  }
}

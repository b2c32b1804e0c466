package rectiflow.core.backend.cpu.runtime;

import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import java.util.List;
import java.util.stream.IntStream;
import rectiflow.core.backend.cpu.simd.MemoryOps;
import rectiflow.core.backend.cpu.simd.TransposeKernel;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.View;

/** Copies one view to another of the same shape, a plane of rows at a time. */
public final class CopyJob implements Job {
  private static final int FLOATS_PER_TASK = 32 * 1024;

  private final long source;
  private final long target;
  private final View from;
  private final View to;
  private final int rowsPerPlane;
  private final int width;
  private final boolean transposes;
  private final EvenPartition rows;
  private final EvenPartition columns;

  public CopyJob(long source, View from, long target, View to) {
    List<View> simplified = reorderAxes(View.simplify(List.of(from, to)));
    this.source = source;
    this.target = target;
    this.from = simplified.getFirst();
    this.to = simplified.getLast();
    Shape shape = this.from.shape();
    rowsPerPlane = shape.dim(-2);
    width = shape.dim(-1);
    transposes = this.from.stride(-2) == 1 && this.to.stride(-1) == 1;
    columns =
        EvenPartition.ofMaxSize(
            width, transposes ? FLOATS_PER_TASK / (4 * LANES) : FLOATS_PER_TASK);
    rows = EvenPartition.ofMaxSize(shape.size() / width, FLOATS_PER_TASK / columns.maxSize());
  }

  /** If the views are contiguous along different axes, moves those two axes last. */
  private static List<View> reorderAxes(List<View> views) {
    int read = findContiguousAxis(views.getFirst());
    int write = findContiguousAxis(views.getLast());
    if (read == write || read < 0 || write < 0) {
      return views;
    }
    int[] order =
        IntStream.concat(
                IntStream.range(0, views.getFirst().shape().rank())
                    .filter(axis -> axis != read && axis != write),
                IntStream.of(read, write))
            .toArray();
    return views.stream().map(view -> view.permute(order)).toList();
  }

  private static int findContiguousAxis(View view) {
    return IntStream.range(0, view.shape().rank())
        .filter(axis -> view.stride(axis) == 1 && view.shape().dim(axis) >= LANES)
        .findAny()
        .orElse(-1);
  }

  @Override
  public long scratchSize() {
    return TransposeKernel.SCRATCH_SIZE;
  }

  @Override
  public int taskCount() {
    return rows.partCount() * columns.partCount();
  }

  @Override
  public void run(int task, long scratch) {
    int column = columns.start(task % columns.partCount());
    int count = columns.size(task % columns.partCount());
    int end = rows.end(task / columns.partCount());
    for (int row = rows.start(task / columns.partCount()); row < end; ) {
      int height = Math.min(end - row, rowsPerPlane - row % rowsPerPlane);
      int first = row * width + column;
      copyPlane(source + from.position(first), target + to.position(first), height, count, scratch);
      row += height;
    }
  }

  private void copyPlane(long read, long write, int height, int count, long scratch) {
    if (from.stride(-1) == 1 && to.stride(-1) == 1) {
      MemoryOps.copyRows(read, from.stride(-2), write, to.stride(-2), height, count);
    } else if (transposes) {
      TransposeKernel.copy(read, from.stride(-1), write, to.stride(-2), count, height, scratch);
    } else {
      for (long row = 0; row < height; row++) {
        MemoryOps.copyStrided(
            read + row * from.stride(-2),
            from.stride(-1),
            write + row * to.stride(-2),
            to.stride(-1),
            count);
      }
    }
  }
}

package rectiflow.core.backend.cpu.fused;

import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import java.util.List;
import java.util.stream.IntStream;
import rectiflow.core.backend.cpu.runtime.AlignedPartition;
import rectiflow.core.backend.cpu.simd.Simd;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.View;

/**
 * Partitions a fused step's domain into blocks that fit the L1 cache. A block is several rows of a
 * plane, or a segment of one long row. Short rows are merged, to fill whole vectors and amortize
 * the loop overhead.
 */
final class LoopBlocking {
  /** The maximum number of floats in a block, with its rows padded to whole vectors. */
  static final int BLOCK_SIZE = 2048;

  /** With fewer rows, the per-block overhead would exceed the work. */
  private static final int MIN_PLANE_HEIGHT = 4;

  private static final int MIN_MERGED_WIDTH = 8 * LANES;

  /** Row-invariant operands are replicated once per plane, which this many rows amortize. */
  private static final int MIN_MERGED_HEIGHT = 8;

  final int height;
  final int width;
  final int blocksPerPlane;
  final int blockCount;
  private final int mergeFactor;
  private final AlignedPartition rowPartition;
  private final AlignedPartition columnPartition;

  /** Takes views of at least two axes: any number of planes, then rows, then columns. */
  LoopBlocking(List<View> views) {
    Shape domain = views.getFirst().shape();
    height = domain.dim(-2);
    width = domain.dim(-1);
    mergeFactor = views.stream().allMatch(this::canMergeRows) ? computeMergeFactor() : 1;
    columnPartition =
        AlignedPartition.ofMaxSize(
            mergeFactor * width,
            height <= MIN_PLANE_HEIGHT ? BLOCK_SIZE / MIN_PLANE_HEIGHT : BLOCK_SIZE,
            LANES);
    rowPartition =
        AlignedPartition.ofMaxSize(height / mergeFactor, BLOCK_SIZE / columnPartition.size(), 1);
    blocksPerPlane =
        rowPartition.count() * columnPartition.count() + (height % mergeFactor == 0 ? 0 : 1);
    blockCount = domain.size() / (height * width) * blocksPerPlane;
  }

  private boolean canMergeRows(View view) {
    return view.stride(-1) <= 1
        && (view.stride(-2) == 0 || (view.stride(-2) == width && view.stride(-1) == 1));
  }

  private int computeMergeFactor() {
    int rowAlignment = LANES / Math.min(LANES, Integer.lowestOneBit(width));
    int rows = Simd.roundUp(Math.ceilDiv(MIN_MERGED_WIDTH, width), rowAlignment);
    return height / rows >= MIN_MERGED_HEIGHT && width <= BLOCK_SIZE / 2 / rows ? rows : 1;
  }

  /**
   * The number of plane rows in one row of {@code block}. The remainder rows form the last block,
   * unmerged.
   */
  int mergeFactor(int block) {
    return isRemainder(block) ? 1 : mergeFactor;
  }

  int firstRow(int block) {
    return isRemainder(block)
        ? height - height % mergeFactor
        : mergeFactor * rowPartition.start(block / columnPartition.count());
  }

  int firstColumn(int block) {
    return columnPartition.start(block % columnPartition.count());
  }

  int rowCount(int block) {
    return isRemainder(block)
        ? height % mergeFactor
        : rowPartition.size(block / columnPartition.count());
  }

  int columnCount(int block) {
    return isRemainder(block) ? width : columnPartition.size(block % columnPartition.count());
  }

  private boolean isRemainder(int block) {
    return mergeFactor > 1 && block == rowPartition.count();
  }

  /** The same views with few axes, in an order that gives large blocks and long rows. */
  static List<View> reorderAxes(List<View> views, int firstReduction, int firstWrite) {
    List<View> simplified = View.simplify(views);
    Shape domain = simplified.getFirst().shape();
    int rank = domain.rank();
    if (domain.dim(-1) <= MIN_PLANE_HEIGHT
        && domain.dim(-2) >= LANES
        && simplified.subList(firstReduction, firstWrite).stream()
            .allMatch(view -> view.stride(-2) <= 1)) {
      return swapAxes(simplified, rank - 2);
    }
    return rank < 3 || domain.dim(-2) >= Math.min(MIN_PLANE_HEIGHT, domain.dim(-3))
        ? simplified
        : swapAxes(simplified, rank - 3);
  }

  /** The views with {@code axis} and {@code axis + 1} swapped. */
  private static List<View> swapAxes(List<View> views, int axis) {
    int[] order = IntStream.range(0, views.getFirst().shape().rank()).toArray();
    order[axis] = axis + 1;
    order[axis + 1] = axis;
    return views.stream().map(view -> view.permute(order)).toList();
  }
}

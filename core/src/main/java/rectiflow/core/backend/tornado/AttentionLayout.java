package rectiflow.core.backend.tornado;

import java.util.Optional;
import java.util.stream.IntStream;
import rectiflow.core.tensor.Shape;

/**
 * The tiles of the attention kernels. A block owns 64 tokens of one head, 16 for each warp, and
 * visits all tokens {@code tokenTile} at a time.
 */
record AttentionLayout(int batchSize, int tokenCount, int headCount, int headWidth, int tokenTile) {
  static final int ROW_COUNT = GemmTile.WARP_COUNT * WarpTile.FRAGMENT_ROWS;

  /** With wider heads, the accumulators of the key and value gradients would spill. */
  private static final int MAX_HEAD_WIDTH = 128;

  /** The layout for an input shape, unless its heads are too wide for the device. */
  static Optional<AttentionLayout> find(Shape qkv, int headCount, DeviceLimits limits) {
    int headWidth = qkv.dim(2) / (3 * headCount);
    return IntStream.of(64, 32, 16)
        .filter(tile ->
            headWidth <= MAX_HEAD_WIDTH
                && tile * headWidth <= 32 * MAX_HEAD_WIDTH
                && (tile == 16 || tile < 2 * qkv.dim(1)))
        .mapToObj(tile -> new AttentionLayout(qkv.dim(0), qkv.dim(1), headCount, headWidth, tile))
        .filter(layout -> layout.getGradientSharedSize() <= limits.maxSharedSize())
        .findFirst();
  }

  int getPaddedWidth() {
    return Math.ceilDiv(headWidth, WarpTile.FRAGMENT_DEPTH) * WarpTile.FRAGMENT_DEPTH;
  }

  int getHeadPitch() {
    return SharedMatrix.selectPitch(getPaddedWidth(), true);
  }

  int getScorePitch() {
    return SharedMatrix.selectPitch(tokenTile, true);
  }

  int countRowTiles() {
    return Math.ceilDiv(tokenCount, ROW_COUNT);
  }

  /** The number of queries in the whole batch, over all heads. */
  int countQueries() {
    return batchSize * tokenCount * headCount;
  }

  private int getGradientSharedSize() {
    return 2 * (ROW_COUNT + tokenTile) * getHeadPitch() + 2 * ROW_COUNT * getScorePitch();
  }
}

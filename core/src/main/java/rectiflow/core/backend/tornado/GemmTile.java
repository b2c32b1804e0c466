package rectiflow.core.backend.tornado;

/**
 * How blocks of four warps cover a matrix product. Warps are arranged along rows, columns and
 * depth.
 *
 * @param stageCount the depth tiles in flight in shared memory
 * @param splitCount the blocks that share the depth of one tile; their results are added later
 * @param hasHalo whether a stage holds each input pixel once for all taps, instead of once per tap
 */
record GemmTile(
    int rowCount,
    int columnCount,
    int depth,
    int rowWarps,
    int columnWarps,
    int stageCount,
    int splitCount,
    boolean hasHalo) {
  static final int WARP_COUNT = 4;
  static final int THREAD_COUNT = WARP_COUNT * WarpTile.WARP_SIZE;

  int getDepthWarps() {
    return WARP_COUNT / rowWarps / columnWarps;
  }

  int getRowsPerWarp() {
    return rowCount / rowWarps;
  }

  int getColumnsPerWarp() {
    return columnCount / columnWarps;
  }

  int getDepthPerWarp() {
    return depth / getDepthWarps();
  }

  /** The sums that each thread holds. */
  int countAccumulators() {
    return rowCount * columnCount * getDepthWarps() / THREAD_COUNT;
  }

  GemmTile withPipeline(int stages, int splits) {
    return new GemmTile(
        rowCount, columnCount, depth, rowWarps, columnWarps, stages, splits, hasHalo);
  }

  @Override
  public String toString() {
    return "%dx%dx%d w%d%d s%d k%d%s"
        .formatted(
            rowCount,
            columnCount,
            depth,
            rowWarps,
            columnWarps,
            stageCount,
            splitCount,
            hasHalo ? " halo" : "");
  }
}

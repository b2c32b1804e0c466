package rectiflow.core.backend.tornado;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import rectiflow.core.backend.Precision;

/** Selects a product's tile by a cost model, so that results never depend on a timing. */
final class TileSearch {

  private static final int[][] WARP_GRIDS = {{2, 2}, {4, 1}, {1, 4}, {2, 1}, {1, 2}, {1, 1}};
  private static final int MAX_STAGE_COUNT = 4;
  private static final int MAX_WARP_SIDE = 64;
  private static final int MAX_HALO_TAPS = 9;
  private static final int MAX_SPLIT_COUNT = 256;

  /** With more accumulators, a thread would spill registers. */
  private static final int MAX_ACCUMULATORS = 144;

  private static final int MAX_PORTABLE_ACCUMULATORS = 64;

  private TileSearch() {}

  static GemmLayout selectLayout(ImplicitGemm gemm, Precision precision, DeviceLimits limits) {
    record Estimate(GemmLayout layout, double cycles) {}
    return listCandidates(gemm, precision, limits).stream()
        .map(layout -> new Estimate(layout, GemmCost.estimateCycles(layout, precision, limits)))
        .min(Comparator.comparingDouble(Estimate::cycles))
        .orElseThrow()
        .layout;
  }

  static List<GemmLayout> listCandidates(
      ImplicitGemm gemm, Precision precision, DeviceLimits limits) {
    List<GemmLayout> candidates = new ArrayList<>();
    for (GemmTile shape : listShapes(gemm, precision)) {
      GemmLayout unsplit = new GemmLayout(gemm, shape);
      for (int splitCount : listSplitCounts(unsplit, limits)) {
        for (int stageCount = 2;
            stageCount <= (limits.hasTensorCores() ? MAX_STAGE_COUNT : 2);
            stageCount++) {
          GemmLayout layout = new GemmLayout(gemm, shape.withPipeline(stageCount, splitCount));
          if (layout.getSharedSize() <= limits.maxSharedSize()
              && (stageCount == 2 || stageCount <= layout.countSteps())) {
            candidates.add(layout);
          }
        }
      }
    }
    return candidates;
  }

  private static List<GemmTile> listShapes(ImplicitGemm gemm, Precision precision) {
    int maxAccumulators =
        precision == Precision.FP32 ? MAX_PORTABLE_ACCUMULATORS : MAX_ACCUMULATORS;
    List<GemmTile> shapes = new ArrayList<>();
    for (int[] grid : WARP_GRIDS) {
      for (int columns : listSides(WarpTile.FRAGMENT_COLUMNS, gemm.getColumnCount() / grid[1])) {
        for (int rows : listSides(WarpTile.FRAGMENT_ROWS, gemm.getRowCount() / grid[0])) {
          IntStream.of(8, 16, 32)
              .forEach(depth -> shapes.add(createTile(grid, rows, columns, depth, false)));
          if (precision != Precision.FP32 && allowsHalo(gemm)) {
            int tapCount = gemm.getTapCount();
            (gemm.isTransposed()
                    ? Stream.of(16, 32, 64)
                        .map(depth -> createTile(grid, rows * tapCount, columns, depth, true))
                    : Stream.of(8, 16)
                        .map(depth -> createTile(grid, rows, columns, depth * tapCount, true)))
                .forEach(shapes::add);
          }
        }
      }
    }
    shapes.removeIf(tile ->
        tile.countAccumulators() > maxAccumulators || tile.columnCount() > GemmTile.THREAD_COUNT);
    // With the maximum number of accumulators, the addresses of a deep stage do not fit the
    // registers.
    shapes.removeIf(tile -> tile.countAccumulators() > 128 && tile.getDepthPerWarp() > 32);
    return shapes;
  }

  /** The sides of a warp's tile, up to the first that covers {@code size}. */
  private static List<Integer> listSides(int smallest, int size) {
    return Stream.iterate(
            smallest,
            side -> side <= MAX_WARP_SIDE && (side == smallest || side < 2 * size),
            side -> 2 * side)
        .toList();
  }

  private static boolean allowsHalo(ImplicitGemm gemm) {
    return gemm.getTapCount() > 1
        && gemm.getTapCount() <= MAX_HALO_TAPS
        && gemm.getVertical().stride() * gemm.getHorizontal().stride() == 1
        && gemm.getChannelCount() % KernelBuilder.VECTOR_WIDTH == 0;
  }

  private static GemmTile createTile(
      int[] grid, int warpRows, int warpColumns, int warpDepth, boolean hasHalo) {
    int depthWarps = GemmTile.WARP_COUNT / grid[0] / grid[1];
    return new GemmTile(
        warpRows * grid[0],
        warpColumns * grid[1],
        warpDepth * depthWarps,
        grid[0],
        grid[1],
        2,
        1,
        hasHalo);
  }

  /** No split, and those that give each multiprocessor one, two or four blocks. */
  private static List<Integer> listSplitCounts(GemmLayout unsplit, DeviceLimits limits) {
    int depthTiles = unsplit.countDepthTiles();
    return IntStream.of(0, 1, 2, 4)
        .map(blocks ->
            Math.clamp(
                blocks * (long) limits.multiprocessorCount() / unsplit.countBlocks(),
                1,
                MAX_SPLIT_COUNT))
        .map(count -> Math.ceilDiv(depthTiles, Math.ceilDiv(depthTiles, count)))
        .distinct()
        .boxed()
        .toList();
  }
}

package rectiflow.core.backend.tornado;

import rectiflow.core.backend.Precision;

/** Estimates a product's time from the resources of one multiprocessor. */
final class GemmCost {
  private GemmCost() {}

  static double estimateCycles(GemmLayout layout, Precision precision, DeviceLimits limits) {
    GemmTile tile = layout.tile();
    double warpRows = tile.getRowsPerWarp();
    double warpColumns = tile.getColumnsPerWarp();
    double warpDepth = tile.getDepthPerWarp();
    double products = warpRows * warpColumns * warpDepth;
    double registers = (warpRows + warpColumns) * warpDepth / 32;
    double floatsOfA = (double) layout.countLinesOfA() * layout.getLineLengthOfA();
    double floatsOfB = (double) layout.countLinesOfB() * layout.getLineLengthOfB();
    double copies =
        (floatsOfA / layout.getWidthOfA() * (tile.hasHalo() ? 2 : 1)
                + floatsOfB / layout.getWidthOfB() * 0.5)
            / 128;
    boolean isPortable = precision == Precision.FP32;
    double math = isPortable ? products / 32 : products / 1024 * 6.5;
    double loads = isPortable ? (warpRows / 8 + warpColumns / 4) * warpDepth : registers;
    double issue =
        (isPortable ? products / 32 + loads : products / 1024 + 2.6 * loads) + 12 * copies + 30;
    double shared = 4 * loads + (floatsOfA + floatsOfB) / 32;
    double cache = (floatsOfA + floatsOfB) * 4 / 24;
    double step =
        Math.pow(
            Math.pow(math, 3) + Math.pow(issue, 3) + Math.pow(shared, 3) + Math.pow(cache, 3),
            1 / 3.0);
    double epilogue = tile.rowCount() * tile.columnCount() * (0.15 + 0.08 * tile.getDepthWarps());
    double occupancy =
        Math.max(
            1,
            Math.min(
                Math.floor(57000.0 / (layout.getSharedSize() + 256)),
                Math.floor(512 / (warpRows * warpColumns / 32 * 1.3 + 60))));
    double blocks = Math.ceil((double) layout.countBlocks() / limits.multiprocessorCount());
    double throughput = blocks * (layout.countSteps() * step + epilogue);
    double latency =
        Math.ceil(blocks / occupancy)
            * (layout.countSteps() * Math.max(1.3 * step + 100, 700.0 / (tile.stageCount() - 1))
                + epilogue
                + 2000);
    double resultSize = layout.gemm().getResultSize();
    double reduction =
        tile.splitCount() == 1 ? 0 : 1500 + tile.splitCount() * resultSize * 4 / 1500;
    return Math.cbrt(Math.pow(throughput, 3) + Math.pow(latency, 3)) + reduction;
  }
}

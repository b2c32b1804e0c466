package rectiflow.core.backend.tornado;

import org.apache.commons.math3.util.ArithmeticUtils;

/** The block counts and the shared memory that a tile implies for one product. */
record GemmLayout(ImplicitGemm gemm, GemmTile tile) {
  /** The pixels of A in one stage. */
  int getPixelTile() {
    return gemm.isTransposed() ? tile.depth() : tile.rowCount();
  }

  /** The taps times channels of A in one stage. */
  int getTapTile() {
    return gemm.isTransposed() ? tile.rowCount() : tile.depth();
  }

  /** With a halo, a stage has all taps of this many channels. */
  int getChannelTile() {
    return getTapTile() / gemm.getTapCount();
  }

  /** With a halo, a stage's taps are ordered by group of channels, then tap, then channel. */
  int getChannelGroupSize() {
    return gemm.isTransposed() ? WarpTile.FRAGMENT_ROWS : WarpTile.FRAGMENT_DEPTH;
  }

  int countRowTiles() {
    return gemm.isTransposed()
        ? countTapTiles()
        : Math.ceilDiv(gemm.getRowCount(), tile.rowCount());
  }

  int countColumnTiles() {
    return Math.ceilDiv(gemm.getColumnCount(), tile.columnCount());
  }

  int countDepthTiles() {
    return gemm.isTransposed() ? Math.ceilDiv(gemm.getDepth(), tile.depth()) : countTapTiles();
  }

  private int countTapTiles() {
    return tile.hasHalo()
        ? Math.ceilDiv(gemm.getChannelCount(), getChannelTile())
        : Math.ceilDiv(gemm.getTapCount() * gemm.getChannelCount(), getTapTile());
  }

  /** The depth tiles that one block multiplies. */
  int countSteps() {
    return Math.ceilDiv(countDepthTiles(), tile.splitCount());
  }

  long countBlocks() {
    return (long) countRowTiles()
        * countColumnTiles()
        * gemm.getInstanceCount()
        * tile.splitCount();
  }

  /** The position in the padded image of each pixel's first tap. */
  IndexMap getPositionMap() {
    ImplicitGemm.Axis down = gemm.getVertical();
    ImplicitGemm.Axis across = gemm.getHorizontal();
    int lineSize = across.getPaddedExtent();
    return IndexMap.of(
        gemm.getImageCount(),
        down.getPaddedExtent() * lineSize,
        down.pixelCount(),
        down.stride() * lineSize,
        across.pixelCount(),
        across.stride());
  }

  /** An upper bound on the padded positions under one tile of pixels at stride 1. */
  int countHaloPositions() {
    ImplicitGemm.Axis down = gemm.getVertical();
    ImplicitGemm.Axis across = gemm.getHorizontal();
    int lineBreaks = countBoundaries(across.pixelCount());
    int imageBreaks = countBoundaries(down.pixelCount() * across.pixelCount());
    return getPixelTile()
        + (lineBreaks + 1) * (across.tapCount() - 1)
        + (imageBreaks + 1) * (down.tapCount() - 1) * across.getPaddedExtent();
  }

  private int countBoundaries(int period) {
    return (period - ArithmeticUtils.gcd(period, getPixelTile()) + getPixelTile() - 1) / period;
  }

  /** A's lines are pixels or positions, and its channels are contiguous. */
  int getPitchOfA() {
    return SharedMatrix.selectPitch(getLineLengthOfA(), !gemm.isTransposed());
  }

  int getLineLengthOfA() {
    return tile.hasHalo() ? getChannelTile() : getTapTile();
  }

  int countLinesOfA() {
    return tile.hasHalo() ? countHaloPositions() : getPixelTile();
  }

  int getPitchOfB() {
    return SharedMatrix.selectPitch(getLineLengthOfB(), gemm.isWeightTransposed());
  }

  int getLineLengthOfB() {
    return gemm.isWeightTransposed() ? tile.depth() : tile.columnCount();
  }

  int countLinesOfB() {
    return gemm.isWeightTransposed() ? tile.columnCount() : tile.depth();
  }

  int getWidthOfA() {
    return Memory.selectWidth(gemm.getChannelCount());
  }

  int getWidthOfB() {
    return Memory.selectWidth(
        gemm.isWeightTransposed() ? gemm.getChannelCount() : gemm.getColumnCount());
  }

  int getStageSize() {
    return countLinesOfA() * getPitchOfA() + countLinesOfB() * getPitchOfB();
  }

  int getPitchOfResult() {
    return tile.columnCount() | 8;
  }

  /** The finished tile reuses the stages' memory. */
  int getSharedSize() {
    return Math.max(
        tile.stageCount() * getStageSize(),
        tile.getDepthWarps() * tile.rowCount() * getPitchOfResult());
  }
}

package rectiflow.core.backend.tornado;

import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Predicate;
import rectiflow.core.backend.Precision;

/**
 * Generates an implicit GEMM: a pipeline of copies into shared memory and warp multiplications, and
 * then an epilogue that runs fused passes on the result before it is stored.
 */
final class GemmKernel {

  private final KernelBuilder builder;
  private final GemmLayout layout;
  private final ImplicitGemm gemm;
  private final GemmTile tile;
  private final boolean isAsync;
  private final ImplicitGemm.Instance instance;
  private final IntValue firstColumn;
  private final IntValue rowTile;
  private final IntValue split;
  private final IntValue warpRow;
  private final IntValue warpColumn;
  private final IntValue warpSlice;

  GemmKernel(GemmLayout layout, boolean isAsync) {
    this.layout = layout;
    this.isAsync = isAsync;
    gemm = layout.gemm();
    tile = layout.tile();
    builder = new KernelBuilder(GemmTile.THREAD_COUNT, Math.toIntExact(layout.countBlocks()));
    builder.allocateShared(layout.getSharedSize());
    // Blocks that read the same pixels are neighbors, and so meet in the cache.
    firstColumn = builder.block.modulo(layout.countColumnTiles()).times(tile.columnCount());
    IntValue rest = builder.block.dividedBy(layout.countColumnTiles());
    instance = gemm.new Instance(rest.modulo(gemm.getInstanceCount()));
    rest = rest.dividedBy(gemm.getInstanceCount());
    rowTile = rest.modulo(layout.countRowTiles());
    split = rest.dividedBy(layout.countRowTiles());
    IntValue warp = builder.thread.dividedBy(WarpTile.WARP_SIZE);
    warpColumn = warp.modulo(tile.columnWarps()).times(tile.getColumnsPerWarp());
    warpRow =
        warp.dividedBy(tile.columnWarps()).modulo(tile.rowWarps()).times(tile.getRowsPerWarp());
    warpSlice = warp.dividedBy(tile.columnWarps() * tile.rowWarps());
  }

  /** With a split depth, {@code result} holds one whole result for each split. */
  KernelBuilder generate(
      Buffer image,
      Buffer other,
      Access result,
      Precision precision,
      List<Pass> epilogue,
      Predicate<Buffer> isNeeded) {
    int warpRows = tile.getRowsPerWarp();
    int warpColumns = tile.getColumnsPerWarp();
    WarpTile sums =
        swapsOperands()
            ? new WarpTile(builder, precision, warpColumns, warpRows)
            : new WarpTile(builder, precision, warpRows, warpColumns);
    int stepCount = layout.countSteps();
    int lead = tile.stageCount() - 1;
    builder.repeatRolled(
        stepCount + lead,
        step -> {
          if (isAsync) {
            builder.execute(Operation.AWAIT_COPIES, Operand.of(lead - 1));
          }
          builder.synchronizeBlock();
          builder.runIf(
              step.isBelow(stepCount), () -> copyStage(image, other, step.atMost(stepCount - 1)));
          if (isAsync) {
            builder.execute(Operation.COMMIT_COPIES);
          }
          builder.runIf(
              step.isAtLeast(lead),
              () -> multiplyStage(sums, step.plus(-lead).assumeNonNegative()));
        });
    builder.deferAddressLoads();
    builder.synchronizeBlock();
    IntValue origin =
        warpSlice
            .times(tile.rowCount())
            .plus(warpRow)
            .times(layout.getPitchOfResult())
            .plus(warpColumn);
    for (WarpTile.Entry entry : sums.readEntries()) {
      IntValue row = swapsOperands() ? entry.column() : entry.row();
      IntValue column = swapsOperands() ? entry.row() : entry.column();
      new Memory(builder)
          .storeShared(
              origin.plus(row.times(layout.getPitchOfResult())).plus(column),
              List.of(entry.value()));
    }
    builder.synchronizeBlock();
    IntValue rowBlock = builder.block.dividedBy(layout.countColumnTiles());
    new GemmEpilogue(builder, layout, epilogue, isNeeded)
        .generate(result, this::locateResult, rowBlock, firstColumn);
    return builder;
  }

  private IntValue getDepthTile(IntValue step) {
    return split.times(layout.countSteps()).plus(step);
  }

  private IntValue getStageOfA(IntValue step) {
    return step.modulo(tile.stageCount()).times(layout.getStageSize());
  }

  private IntValue getStageOfB(IntValue step) {
    return getStageOfA(step).plus(layout.countLinesOfA() * layout.getPitchOfA());
  }

  private IntValue getFirstPixel(IntValue step) {
    return (gemm.isTransposed() ? getDepthTile(step) : rowTile).times(layout.getPixelTile());
  }

  private void copyStage(Buffer image, Buffer other, IntValue step) {
    IntValue firstPixel = getFirstPixel(step);
    IntValue tapTile = gemm.isTransposed() ? rowTile : getDepthTile(step);
    IntValue firstPosition = layout.getPositionMap().apply(firstPixel);
    IntValue thread = selectCopyThread(step);
    new TileCopy(
            layout.countLinesOfA(),
            layout.getLineLengthOfA(),
            layout.getPitchOfA(),
            layout.getWidthOfA(),
            isAsync)
        .generate(
            builder,
            thread,
            image,
            getStageOfA(step),
            (line, offset) -> {
              if (tile.hasHalo()) {
                IntValue channel = tapTile.times(layout.getChannelTile()).plus(offset);
                return instance
                    .locatePadded(firstPosition.plus(line), channel)
                    .require(channel.isBelow(gemm.getChannelCount()));
              }
              IntValue pixel = firstPixel.plus(line);
              Element tap = locateTap(tapTile, offset);
              return instance
                  .locatePatch(pixel, tap.index())
                  .require(pixel.isBelow(gemm.getPixelCount()).and(tap.isValid()));
            });
    new TileCopy(
            layout.countLinesOfB(),
            layout.getLineLengthOfB(),
            layout.getPitchOfB(),
            layout.getWidthOfB(),
            isAsync)
        .generate(
            builder,
            thread,
            other,
            getStageOfB(step),
            (line, offset) -> {
              IntValue localDepth = gemm.isWeightTransposed() ? offset : line;
              IntValue column = firstColumn.plus(gemm.isWeightTransposed() ? line : offset);
              Element depth =
                  gemm.isTransposed()
                      ? locatePixel(firstPixel.plus(localDepth))
                      : locateTap(tapTile, localDepth);
              return instance
                  .locateOther(depth.index(), column)
                  .require(depth.isValid().and(column.isBelow(gemm.getColumnCount())));
            });
  }

  /** Beside many accumulators, the addresses of many copies do not fit the registers. */
  private IntValue selectCopyThread(IntValue step) {
    int vectorCount =
        layout.countLinesOfA() * layout.getLineLengthOfA() / layout.getWidthOfA()
            + layout.countLinesOfB() * layout.getLineLengthOfB() / layout.getWidthOfB();
    return tile.countAccumulators() >= 128 && vectorCount > 12 * GemmTile.THREAD_COUNT
        ? builder.getUnhoistedThread(step)
        : builder.thread;
  }

  private void multiplyStage(WarpTile sums, IntValue step) {
    SharedMatrix a =
        tile.hasHalo()
            ? createHaloMatrix(step)
            : SharedMatrix.createPitched(
                getStageOfA(step), layout.getPitchOfA(), !gemm.isTransposed());
    SharedMatrix b =
        SharedMatrix.createPitched(
            getStageOfB(step), layout.getPitchOfB(), gemm.isWeightTransposed());
    int warpDepth = tile.getDepthPerWarp();
    IntValue firstDepth = warpSlice.times(warpDepth);
    SharedMatrix rows = a.shift(warpRow, firstDepth);
    SharedMatrix columns = b.shift(warpColumn, firstDepth);
    sums.accumulate(swapsOperands() ? columns : rows, swapsOperands() ? rows : columns, warpDepth);
  }

  /** A transposed left operand takes extra instructions, so the smaller side should be that one. */
  private boolean swapsOperands() {
    int warpColumns = tile.getColumnsPerWarp();
    return gemm.isTransposed()
        && warpColumns >= WarpTile.FRAGMENT_ROWS
        && warpColumns < tile.getRowsPerWarp();
  }

  /** The im2col matrix as a view of the staged part of the padded image. */
  private SharedMatrix createHaloMatrix(IntValue step) {
    IndexMap positions = layout.getPositionMap();
    IntValue firstPixel = getFirstPixel(step);
    int pitch = layout.getPitchOfA();
    int groupSize = layout.getChannelGroupSize();
    ImplicitGemm.Axis across = gemm.getHorizontal();
    IndexMap taps =
        IndexMap.of(
            layout.getChannelTile() / groupSize,
            groupSize,
            gemm.getVertical().tapCount(),
            across.getPaddedExtent() * pitch,
            across.tapCount(),
            pitch,
            groupSize,
            1);
    IntValue start = getStageOfA(step).minus(positions.apply(firstPixel).times(pitch));
    BinaryOperator<IntValue> locate =
        (pixel, tap) ->
            start.plus(positions.apply(firstPixel.plus(pixel)).times(pitch)).plus(taps.apply(tap));
    return gemm.isTransposed()
        ? new SharedMatrix((tap, pixel) -> locate.apply(pixel, tap), false)
        : new SharedMatrix(locate, true);
  }

  private Element locatePixel(IntValue pixel) {
    return new Element(pixel, pixel.isBelow(gemm.getPixelCount()));
  }

  /** The index among all taps times channels of an index within a tile. */
  private Element locateTap(IntValue tapTile, IntValue local) {
    int channelCount = gemm.getChannelCount();
    if (!tile.hasHalo()) {
      IntValue index = tapTile.times(layout.getTapTile()).plus(local);
      return new Element(index, index.isBelow(gemm.getTapCount() * channelCount));
    }
    int groupSize = layout.getChannelGroupSize();
    IntValue groupAndTap = local.dividedBy(groupSize);
    IntValue channel =
        tapTile
            .times(layout.getChannelTile())
            .plus(groupAndTap.dividedBy(gemm.getTapCount()).times(groupSize))
            .plus(local.modulo(groupSize));
    return new Element(
        groupAndTap.modulo(gemm.getTapCount()).times(channelCount).plus(channel),
        channel.isBelow(channelCount));
  }

  private Element locateResult(IntValue localRow, IntValue localVector) {
    int width = Memory.selectWidth(gemm.getColumnCount());
    Element row =
        gemm.isTransposed()
            ? locateTap(rowTile, localRow)
            : locatePixel(rowTile.times(tile.rowCount()).plus(localRow));
    Element resultRow = instance.locateResultRow(row.index().atMost(gemm.getRowCount() - 1));
    int vectorCount = gemm.getColumnCount() / width;
    IntValue vector = firstColumn.dividedBy(width).plus(localVector);
    IntValue index =
        split
            .times(gemm.getResultSize())
            .plus(resultRow.index().times(gemm.getColumnCount()))
            .plus(vector.atMost(vectorCount - 1).times(width));
    return new Element(
        index, row.isValid().and(resultRow.isValid()).and(vector.isBelow(vectorCount)));
  }
}

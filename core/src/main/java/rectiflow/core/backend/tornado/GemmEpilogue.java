package rectiflow.core.backend.tornado;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Generates the end of a GEMM kernel. It reads the finished tile back from shared memory in rows,
 * so that every access to device memory is coalesced, and runs the fused passes on it.
 */
record GemmEpilogue(
    KernelBuilder builder, GemmLayout layout, List<Pass> passes, Predicate<Buffer> isNeeded) {
  private static final int MAX_UNROLL_FACTOR = 8;

  /** The vectors that a thread may load before it stores one. */
  private static final int MAX_LOADS = 24;

  /**
   * Generates the stores.
   *
   * @param locate the element of the result for a row of the tile and a vector in that row
   * @param rowBlock the index of this block among those with the same columns
   */
  void generate(
      Access result,
      BiFunction<IntValue, IntValue, Element> locate,
      IntValue rowBlock,
      IntValue firstColumn) {
    GemmTile tile = layout.tile();
    int width = Memory.selectWidth(layout.gemm().getColumnCount());
    int vectorsPerRow = tile.columnCount() / width;
    int rowsPerRound = GemmTile.THREAD_COUNT / vectorsPerRow;
    int roundCount = Math.ceilDiv(tile.rowCount(), rowsPerRound);
    int unrollFactor = selectUnrollFactor(roundCount);
    IntValue localVector = builder.thread.modulo(vectorsPerRow);
    ThreadSums sums = new ThreadSums(builder, passes, width);
    builder.repeatRolled(
        roundCount / unrollFactor,
        outer -> {
          Map<ElementVector, List<Operand>> products = new LinkedHashMap<>();
          for (int i = 0; i < unrollFactor; i++) {
            IntValue row =
                outer
                    .times(unrollFactor)
                    .plus(i)
                    .times(rowsPerRound)
                    .plus(builder.thread.dividedBy(vectorsPerRow));
            IntValue boundedRow = row.atMost(tile.rowCount() - 1);
            ElementVector vector =
                new ElementVector(
                    builder,
                    locate.apply(boundedRow, localVector).require(row.isBelow(tile.rowCount())),
                    width);
            List<Operand> product =
                sumWarpSlices(
                    boundedRow.times(layout.getPitchOfResult()).plus(localVector.times(width)),
                    width);
            vector.define(result, product);
            vector.preload(passes);
            products.put(vector, product);
          }
          products.forEach((vector, product) -> {
            vector.write(result, product, isNeeded);
            passes.forEach(pass -> vector.run(pass, isNeeded, sums));
          });
        });
    Memory memory = new Memory(builder);
    int columnCount = layout.gemm().getColumnCount();
    IntValue column = firstColumn.plus(builder.thread);
    for (Pass.Store store : sums.getReductions()) {
      builder.synchronizeBlock();
      memory.storeShared(builder.thread.times(width), sums.getValues(store));
      builder.synchronizeBlock();
      builder.runIf(
          builder.thread.isBelow(tile.columnCount()).and(column.isBelow(columnCount)),
          () ->
              memory.store(
                  Access.of(store.target().buffer()),
                  rowBlock.times(columnCount).plus(column),
                  List.of(
                      memory.reduceShared(
                          store.reduction(), builder.thread, tile.columnCount(), rowsPerRound))));
    }
  }

  private int selectUnrollFactor(int roundCount) {
    long loadCount =
        1
            + passes.stream()
                .flatMap(pass ->
                    pass.reads().stream().filter(read -> read.map().countOffsets() == pass.size()))
                .distinct()
                .count();
    return IntStream.rangeClosed(2, MAX_UNROLL_FACTOR)
        .filter(count -> roundCount % count == 0 && count * loadCount <= MAX_LOADS)
        .max()
        .orElse(1);
  }

  private List<Operand> sumWarpSlices(IntValue address, int width) {
    GemmTile tile = layout.tile();
    return IntStream.range(0, tile.getDepthWarps())
        .mapToObj(slice ->
            new Memory(builder)
                .loadShared(
                    address.plus(slice * tile.rowCount() * layout.getPitchOfResult()), width))
        .reduce((left, right) ->
            IntStream.range(0, width)
                .<Operand>mapToObj(i -> builder.compute(Operation.ADD, left.get(i), right.get(i)))
                .toList())
        .orElseThrow();
  }
}

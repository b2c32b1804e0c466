package rectiflow.core.backend.tornado;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import rectiflow.core.backend.Precision;
import rectiflow.core.backend.tornado.Operand.Local;
import rectiflow.core.backend.tornado.WarpTile.Entry;

/**
 * Generates attention and its gradients as in FlashAttention-2 (Dao, 2023): scores exist only one
 * tile at a time, and the backward pass recomputes them from each query's log-sum-exp.
 */
final class AttentionKernel {
  private static final int QUERIES = 0;
  private static final int KEYS = 1;
  private static final int VALUES = 2;
  private static final int LANES_PER_ROW = 4;

  /** One of the {@code sectionCount} sections of channels in a batch x tokens x channels buffer. */
  private record Section(Buffer buffer, int index, int sectionCount) {}

  private final KernelBuilder builder;
  private final Memory memory;
  private final DeviceOps ops;
  private final AttentionLayout layout;
  private final Precision precision;
  private final boolean isAsync;
  private final Buffer qkv;
  private final Operand scale;
  private final IntValue example;
  private final IntValue head;
  private final IntValue firstRow;
  private final IntValue warpRow;

  AttentionKernel(AttentionLayout layout, Precision precision, boolean isAsync, Buffer qkv) {
    this.layout = layout;
    this.precision = precision;
    this.isAsync = isAsync;
    this.qkv = qkv;
    builder =
        new KernelBuilder(
            GemmTile.THREAD_COUNT,
            layout.batchSize() * layout.headCount() * layout.countRowTiles());
    memory = new Memory(builder);
    ops = new DeviceOps(builder);
    scale = Operand.of((float) (1 / Math.sqrt(layout.headWidth())));
    firstRow = builder.block.modulo(layout.countRowTiles()).times(AttentionLayout.ROW_COUNT);
    IntValue rest = builder.block.dividedBy(layout.countRowTiles());
    head = rest.modulo(layout.headCount());
    example = rest.dividedBy(layout.headCount());
    warpRow = builder.thread.dividedBy(WarpTile.WARP_SIZE).times(WarpTile.FRAGMENT_ROWS);
  }

  KernelBuilder generateForward(Buffer output, Buffer logSumExp) {
    int queries = copyTokens(new Section(qkv, QUERIES, 3), firstRow, AttentionLayout.ROW_COUNT);
    List<Local> maxima = createVariables(2, -Float.MAX_VALUE);
    List<Local> totals = createVariables(2, 0);
    List<Local> sums = createVariables(layout.getPaddedWidth() / 2, 0);
    visitTokenTiles(firstToken -> {
      int keys = copyTokens(new Section(qkv, KEYS, 3), firstToken, layout.tokenTile());
      int values = copyTokens(new Section(qkv, VALUES, 3), firstToken, layout.tokenTile());
      awaitCopies();
      List<Entry> scores =
          mapEntries(
              multiplyRows(queries, keys),
              entry ->
                  ops.select(
                      isToken(firstToken.plus(entry.column())),
                      multiply(entry.value(), scale),
                      Operand.of(-Float.MAX_VALUE)));
      List<Operand> previous = maxima.stream().<Operand>map(builder::copy).toList();
      List<Operand> current =
          reduceRows(ops::selectLarger, foldRows(ops::selectLarger, previous, scores));
      List<Operand> decays =
          IntStream.range(0, 2)
              .mapToObj(row -> exponentiate(previous.get(row), current.get(row)))
              .toList();
      List<Entry> weights =
          mapEntries(scores, entry -> exponentiate(entry.value(), current.get(entry.rowSlot())));
      List<Operand> nextTotals =
          foldRows(
              this::add,
              IntStream.range(0, 2)
                  .mapToObj(row -> multiply(builder.copy(totals.get(row)), decays.get(row)))
                  .toList(),
              weights);
      for (int row = 0; row < 2; row++) {
        builder.assign(maxima.get(row), Operation.MOVE, current.get(row));
        builder.assign(totals.get(row), Operation.MOVE, nextTotals.get(row));
      }
      int stored = storeScores(weights);
      builder.synchronizeBlock();
      WarpTile mixed = createHeadTile();
      mixTokens(mixed, stored, values);
      List<Entry> entries = mixed.readEntries();
      for (int i = 0; i < sums.size(); i++) {
        Operand decayed = multiply(builder.copy(sums.get(i)), decays.get(entries.get(i).rowSlot()));
        builder.assign(sums.get(i), Operation.ADD, decayed, entries.get(i).value());
      }
    });
    List<Operand> rowTotals =
        reduceRows(this::add, totals.stream().<Operand>map(builder::copy).toList());
    WarpTile positions = createHeadTile();
    Iterator<Local> sum = sums.iterator();
    storeHead(
        new Section(output, 0, 1),
        mapEntries(
            positions.readEntries(),
            entry ->
                multiply(
                    builder.copy(sum.next()),
                    builder.compute(
                        Operation.DIVIDE, Operand.of(1f), rowTotals.get(entry.rowSlot())))));
    for (int row = 0; row < 2; row++) {
      IntValue token = firstRow.plus(warpRow).plus(positions.getRow(row));
      Operand value =
          builder.compute(
              Operation.ADD,
              builder.copy(maxima.get(row)),
              builder.compute(Operation.LOG, rowTotals.get(row)));
      builder.runIf(
          isToken(token).and(builder.thread.modulo(LANES_PER_ROW).isBelow(1)),
          () -> memory.store(Access.of(logSumExp), locateQuery(token), List.of(value)));
    }
    return builder;
  }

  /**
   * The gradient of the queries, or of the keys and values; a block's rows are those tokens.
   *
   * @param deltas for each query, the dot product of its output and its output gradient
   */
  KernelBuilder generateGradient(
      boolean isForQueries, Buffer outputGradient, Buffer logSumExp, Buffer deltas, Buffer result) {
    List<Section> querySide =
        List.of(new Section(qkv, QUERIES, 3), new Section(outputGradient, 0, 1));
    List<Section> keySide = List.of(new Section(qkv, KEYS, 3), new Section(qkv, VALUES, 3));
    List<Integer> rows =
        (isForQueries ? querySide : keySide)
            .stream()
                .map(section -> copyTokens(section, firstRow, AttentionLayout.ROW_COUNT))
                .toList();
    List<WarpTile> gradients =
        Stream.generate(this::createHeadTile).limit(isForQueries ? 1 : 2).toList();
    visitTokenTiles(firstToken -> {
      List<Integer> columns =
          (isForQueries ? keySide : querySide)
              .stream()
                  .map(section -> copyTokens(section, firstToken, layout.tokenTile()))
                  .toList();
      BiFunction<Buffer, Entry, Operand> loadForQuery =
          (buffer, entry) -> {
            IntValue query =
                isForQueries
                    ? firstRow.plus(warpRow).plus(entry.row())
                    : firstToken.plus(entry.column());
            return memory
                .load(Access.of(buffer), locateQuery(query.atMost(layout.tokenCount() - 1)), 1)
                .getFirst();
          };
      awaitCopies();
      List<Entry> weights =
          mapEntries(
              multiplyRows(rows.getFirst(), columns.getFirst()),
              entry ->
                  ops.select(
                      isToken(firstToken.plus(entry.column())),
                      exponentiate(
                          multiply(entry.value(), scale), loadForQuery.apply(logSumExp, entry)),
                      Operand.of(0f)));
      Iterator<Entry> weight = weights.iterator();
      int scoreGradients =
          storeScores(
              mapEntries(
                  multiplyRows(rows.getLast(), columns.getLast()),
                  entry ->
                      multiply(
                          multiply(weight.next().value(), scale),
                          builder.compute(
                              Operation.SUBTRACT,
                              entry.value(),
                              loadForQuery.apply(deltas, entry)))));
      List<Integer> factors =
          isForQueries ? List.of(scoreGradients) : List.of(scoreGradients, storeScores(weights));
      builder.synchronizeBlock();
      for (int i = 0; i < factors.size(); i++) {
        mixTokens(gradients.get(i), factors.get(i), columns.get(i));
      }
    });
    for (int i = 0; i < gradients.size(); i++) {
      storeHead(
          new Section(result, isForQueries ? QUERIES : KEYS + i, 3),
          gradients.get(i).readEntries());
    }
    return builder;
  }

  private void visitTokenTiles(Consumer<IntValue> body) {
    builder.repeatRolled(
        Math.ceilDiv(layout.tokenCount(), layout.tokenTile()),
        tile -> {
          body.accept(tile.times(layout.tokenTile()));
          builder.synchronizeBlock();
        });
  }

  /** Starts to copy tokens of this block's head, padded with zeros, and returns their address. */
  private int copyTokens(Section section, IntValue firstToken, int count) {
    int address = builder.allocateShared(count * layout.getHeadPitch());
    new TileCopy(
            count,
            layout.getPaddedWidth(),
            layout.getHeadPitch(),
            Memory.selectWidth(layout.headWidth()),
            isAsync)
        .generate(
            builder,
            builder.thread,
            section.buffer,
            builder.createInt(address),
            (line, channel) -> locate(section, firstToken.plus(line), channel));
    return address;
  }

  private void awaitCopies() {
    if (isAsync) {
      builder.execute(Operation.COMMIT_COPIES);
      builder.execute(Operation.AWAIT_COPIES, Operand.of(0));
    }
    builder.synchronizeBlock();
  }

  private Element locate(Section section, IntValue token, IntValue channel) {
    IntValue sectionIndex =
        example
            .times(layout.tokenCount())
            .plus(token)
            .times(section.sectionCount)
            .plus(section.index);
    return new Element(
        sectionIndex.times(layout.headCount()).plus(head).times(layout.headWidth()).plus(channel),
        isToken(token).and(channel.isBelow(layout.headWidth())));
  }

  private IntValue locateQuery(IntValue token) {
    return example.times(layout.tokenCount()).plus(token).times(layout.headCount()).plus(head);
  }

  private BranchCondition isToken(IntValue token) {
    return token.isBelow(layout.tokenCount());
  }

  /** The dot products of this warp's rows with a tile of tokens. */
  private List<Entry> multiplyRows(int rows, int tokens) {
    WarpTile products =
        new WarpTile(builder, precision, WarpTile.FRAGMENT_ROWS, layout.tokenTile());
    int pitch = layout.getHeadPitch();
    products.accumulate(
        SharedMatrix.createPitched(warpRow.times(pitch).plus(rows), pitch, true),
        SharedMatrix.createPitched(builder.createInt(tokens), pitch, true),
        layout.getPaddedWidth());
    return products.readEntries();
  }

  private WarpTile createHeadTile() {
    return new WarpTile(builder, precision, WarpTile.FRAGMENT_ROWS, layout.getPaddedWidth());
  }

  private void mixTokens(WarpTile sums, int scores, int tokens) {
    sums.accumulate(
        SharedMatrix.createPitched(
            warpRow.times(layout.getScorePitch()).plus(scores), layout.getScorePitch(), true),
        SharedMatrix.createPitched(builder.createInt(tokens), layout.getHeadPitch(), false),
        layout.tokenTile());
  }

  private int storeScores(List<Entry> entries) {
    int address = builder.allocateShared(AttentionLayout.ROW_COUNT * layout.getScorePitch());
    for (Entry entry : entries) {
      memory.storeShared(
          warpRow
              .plus(entry.row())
              .times(layout.getScorePitch())
              .plus(entry.column())
              .plus(address),
          List.of(entry.value()));
    }
    return address;
  }

  private void storeHead(Section section, List<Entry> entries) {
    for (Entry entry : entries) {
      Element target = locate(section, firstRow.plus(warpRow).plus(entry.row()), entry.column());
      builder.runIf(
          target.isValid(),
          () -> memory.store(Access.of(section.buffer), target.index(), List.of(entry.value())));
    }
  }

  /** Combines this thread's entries into one value for each of its two rows. */
  private List<Operand> foldRows(
      BinaryOperator<Operand> reduction, List<Operand> initial, List<Entry> entries) {
    List<Operand> results = new ArrayList<>(initial);
    entries.forEach(entry ->
        results.set(entry.rowSlot(), reduction.apply(results.get(entry.rowSlot()), entry.value())));
    return results;
  }

  /** Combines each row's value over the threads that share the row. */
  private List<Operand> reduceRows(BinaryOperator<Operand> reduction, List<Operand> values) {
    List<Integer> regions =
        values.stream().map(_ -> builder.allocateShared(builder.threadCount())).toList();
    IntStream.range(0, values.size())
        .forEach(row ->
            memory.storeShared(builder.thread.plus(regions.get(row)), List.of(values.get(row))));
    builder.synchronizeBlock();
    IntValue firstLane = builder.thread.dividedBy(LANES_PER_ROW).times(LANES_PER_ROW);
    return regions.stream()
        .map(region ->
            memory.loadShared(firstLane.plus(region), LANES_PER_ROW).stream()
                .reduce(reduction)
                .orElseThrow())
        .toList();
  }

  private List<Local> createVariables(int count, float initial) {
    return Stream.generate(() -> builder.copy(Operand.of(initial))).limit(count).toList();
  }

  private static List<Entry> mapEntries(List<Entry> entries, Function<Entry, Operand> compute) {
    return entries.stream()
        .map(entry -> new Entry(entry.rowSlot(), entry.row(), entry.column(), compute.apply(entry)))
        .toList();
  }

  private Operand exponentiate(Operand value, Operand shift) {
    return builder.compute(Operation.EXP, builder.compute(Operation.SUBTRACT, value, shift));
  }

  private Operand add(Operand left, Operand right) {
    return builder.compute(Operation.ADD, left, right);
  }

  private Operand multiply(Operand left, Operand right) {
    return builder.compute(Operation.MULTIPLY, left, right);
  }
}

package rectiflow.core.backend.tornado;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import rectiflow.core.backend.Precision;
import rectiflow.core.backend.tornado.Operand.Local;

/**
 * The accumulators of 32 threads for one tile of a matrix product, as 16 x 8 fragments in the
 * layout of PTX's {@code mma}. This class alone differs between precisions; the fp32 multiplication
 * needs no tensor core and no cooperation between threads.
 */
final class WarpTile {
  static final int WARP_SIZE = 32;
  static final int FRAGMENT_ROWS = 16;
  static final int FRAGMENT_COLUMNS = 8;
  static final int FRAGMENT_DEPTH = 8;

  /**
   * Tensor cores truncate an operand to TF32, which shrinks it by this fraction on average.
   * Rounding first would double the instructions of the inner loop, so the sums are scaled back
   * instead.
   */
  private static final double MEAN_TRUNCATION = 0.7 * 0x1p-11;

  /**
   * One accumulator of this thread.
   *
   * @param rowSlot which of the thread's rows it is in; four neighboring threads share each row
   */
  record Entry(int rowSlot, IntValue row, IntValue column, Operand value) {}

  private final KernelBuilder builder;
  private final Memory memory;
  private final Precision precision;
  private final int rowFragments;
  private final int columnFragments;
  private final IntValue lane;
  private final IntValue laneGroup;
  private final IntValue laneInGroup;

  /** By row fragment and column fragment: one local for tensor cores, and otherwise four. */
  private final Local[][][] accumulators;

  private int truncatedOperandCount;

  WarpTile(KernelBuilder builder, Precision precision, int rowCount, int columnCount) {
    this.builder = builder;
    this.precision = precision;
    memory = new Memory(builder);
    rowFragments = rowCount / FRAGMENT_ROWS;
    columnFragments = columnCount / FRAGMENT_COLUMNS;
    lane = builder.thread.modulo(WARP_SIZE);
    laneGroup = lane.dividedBy(4);
    laneInGroup = lane.modulo(4);
    boolean isPortable = precision == Precision.FP32;
    accumulators = new Local[rowFragments][columnFragments][isPortable ? 4 : 1];
    for (Local[][] row : accumulators) {
      for (Local[] fragment : row) {
        Arrays.setAll(
            fragment,
            _ ->
                builder.execute(
                    isPortable ? Operation.MOVE : Operation.NEW_ACCUMULATOR, Operand.of(0f)));
      }
    }
  }

  /** Adds the product over depths 0 to {@code depth}, a multiple of 8. */
  void accumulate(SharedMatrix a, SharedMatrix b, int depth) {
    switch (precision) {
      case FP32 ->
          builder.repeat(
              depth / FRAGMENT_DEPTH,
              slice -> {
                for (int k = 0; k < FRAGMENT_DEPTH; k++) {
                  multiplyPortable(a, b, slice.times(FRAGMENT_DEPTH).plus(k));
                }
              });
      case TF32 -> {
        // TornadoVM always rounds an A fragment that is built from registers.
        truncatedOperandCount = a.isDepthContiguous() ? 2 : 1;
        for (int k = 0; k < depth; k += FRAGMENT_DEPTH) {
          multiplyTf32(a, b, builder.createInt(k));
        }
      }
      case BF16 -> {
        for (int k = 0; k < depth; k += 2 * FRAGMENT_DEPTH) {
          multiplyBf16(a, b, builder.createInt(k), k + FRAGMENT_DEPTH < depth);
        }
      }
    }
  }

  /** The present values of this thread's accumulators. */
  List<Entry> readEntries() {
    List<Entry> entries = new ArrayList<>();
    for (int i = 0; i < rowFragments; i++) {
      for (int j = 0; j < columnFragments; j++) {
        for (int e = 0; e < 4; e++) {
          Local[] fragment = accumulators[i][j];
          Operand value =
              fragment.length == 1
                  ? builder.execute(Operation.READ_ACCUMULATOR, fragment[0], Operand.of(e))
                  : builder.copy(fragment[e]);
          if (truncatedOperandCount > 0) {
            value =
                builder.compute(
                    Operation.MULTIPLY,
                    value,
                    Operand.of((float) (1 + truncatedOperandCount * MEAN_TRUNCATION)));
          }
          entries.add(
              new Entry(2 * i + e / 2, getRow(2 * i + e / 2), getColumn(2 * j + e % 2), value));
        }
      }
    }
    return entries;
  }

  IntValue getRow(int rowSlot) {
    return laneGroup.plus(8 * rowSlot);
  }

  private IntValue getColumn(int columnSlot) {
    return laneInGroup.times(2).plus(columnSlot / 2 * FRAGMENT_COLUMNS + columnSlot % 2);
  }

  private void multiplyPortable(SharedMatrix a, SharedMatrix b, IntValue k) {
    List<Operand> rows =
        IntStream.range(0, 2 * rowFragments).mapToObj(i -> load(a, getRow(i), k)).toList();
    for (int j = 0; j < 2 * columnFragments; j++) {
      Operand column = load(b, getColumn(j), k);
      for (int i = 0; i < rows.size(); i++) {
        Local sum = accumulators[i / 2][j / 2][i % 2 * 2 + j % 2];
        builder.assign(
            sum, Operation.ADD, sum, builder.compute(Operation.MULTIPLY, rows.get(i), column));
      }
    }
  }

  private void multiplyTf32(SharedMatrix a, SharedMatrix b, IntValue k) {
    List<Operand> rows = new ArrayList<>();
    for (int i = 0; i < rowFragments; i++) {
      rows.add(
          a.isDepthContiguous()
              ? loadMatrices(a.locate().apply(lane.modulo(16).plus(i * FRAGMENT_ROWS), k))
              : builder.execute(Operation.NEW_TF32_A, loadA(a, i, k)));
    }
    List<Operand> columns = new ArrayList<>();
    while (columns.size() < columnFragments) {
      int j = columns.size();
      if (b.isDepthContiguous() && j + 1 < columnFragments) {
        IntValue upperHalf = lane.dividedBy(16);
        IntValue column = upperHalf.plus(j).times(FRAGMENT_COLUMNS).plus(lane.modulo(8));
        Operand pair =
            loadMatrices(
                b.locate()
                    .apply(column, k)
                    .plus(lane.dividedBy(8).modulo(2).minus(upperHalf).times(4)));
        columns.add(builder.execute(Operation.GET_LOW_MATRICES, pair));
        columns.add(builder.execute(Operation.GET_HIGH_MATRICES, pair));
      } else {
        columns.add(builder.execute(Operation.NEW_TF32_B, loadB(b, j, k)));
      }
    }
    multiplyFragments(Operation.MMA_TF32, "M16N8K8", rows, columns);
  }

  /** Each register packs one value from each of two slices; the order of depths does not matter. */
  private void multiplyBf16(SharedMatrix a, SharedMatrix b, IntValue k, boolean hasSecondSlice) {
    DeviceOps ops = new DeviceOps(builder);
    Function<Function<IntValue, Operand[]>, Operand[]> pack =
        loadSlice -> {
          Operand[] low = loadSlice.apply(k);
          Operand[] high =
              hasSecondSlice
                  ? loadSlice.apply(k.plus(FRAGMENT_DEPTH))
                  : Stream.of(low).map(_ -> Operand.of(0f)).toArray(Operand[]::new);
          return IntStream.range(0, low.length)
              .mapToObj(i -> ops.packBfloat16(low[i], high[i]))
              .toArray(Operand[]::new);
        };
    multiplyFragments(
        Operation.MMA_BF16,
        "M16N8K16",
        IntStream.range(0, rowFragments)
            .<Operand>mapToObj(
                i -> builder.execute(Operation.NEW_BF16_A, pack.apply(depth -> loadA(a, i, depth))))
            .toList(),
        IntStream.range(0, columnFragments)
            .<Operand>mapToObj(
                j -> builder.execute(Operation.NEW_BF16_B, pack.apply(depth -> loadB(b, j, depth))))
            .toList());
  }

  private void multiplyFragments(
      Operation mma, String shape, List<Operand> rows, List<Operand> columns) {
    for (int i = 0; i < rowFragments; i++) {
      for (int j = 0; j < columnFragments; j++) {
        Local sum = accumulators[i][j][0];
        builder.assign(
            sum,
            mma,
            rows.get(i),
            columns.get(j),
            sum,
            new Operand.Literal(shape, ValueType.MMA_SHAPE));
      }
    }
  }

  /**
   * {@code ldmatrix.x4}, in which each lane gives the address of one row of four floats. With a row
   * stride of 0, TornadoVM adds only 16 bytes for lanes 16 to 31, so rows can lie anywhere.
   */
  private Operand loadMatrices(IntValue address) {
    return builder.execute(
        Operation.LOAD_TF32_MATRICES,
        KernelBody.SHARED,
        Operand.of(0),
        address.times(Float.BYTES).toOperand());
  }

  private Operand[] loadA(SharedMatrix a, int fragment, IntValue k) {
    return IntStream.range(0, 4)
        .mapToObj(e -> load(a, getRow(2 * fragment + e % 2), k.plus(laneInGroup).plus(e / 2 * 4)))
        .toArray(Operand[]::new);
  }

  private Operand[] loadB(SharedMatrix b, int fragment, IntValue k) {
    return IntStream.range(0, 2)
        .mapToObj(e ->
            load(b, laneGroup.plus(fragment * FRAGMENT_COLUMNS), k.plus(laneInGroup).plus(4 * e)))
        .toArray(Operand[]::new);
  }

  private Operand load(SharedMatrix matrix, IntValue row, IntValue depth) {
    return memory.loadShared(matrix.locate().apply(row, depth));
  }
}

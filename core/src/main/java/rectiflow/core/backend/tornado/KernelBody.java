package rectiflow.core.backend.tornado;

import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The code of one task, with its shapes as constants. It reads its base addresses from a table row,
 * one for each slot, so tasks of equal shapes have equal bodies.
 *
 * @param sharedSize the floats of shared memory
 */
record KernelBody(
    int threadCount, int blockCount, int sharedSize, int slotCount, List<Statement> statements) {
  static final Operand.Local CONTEXT = new Operand.Local(-1, ValueType.CONTEXT);
  static final Operand.Local SHARED = new Operand.Local(-2, ValueType.FLOATS);
  static final Operand.Local TABLE = new Operand.Local(-3, ValueType.INT_ARRAY);
  static final Operand.Local THREAD = new Operand.Local(-4, ValueType.INT);
  static final Operand.Local TABLE_ROW = new Operand.Local(-5, ValueType.INT);
  static final Operand.Local BLOCK = new Operand.Local(-6, ValueType.INT);
  private static final int FIRST_SLOT_ID = -7;

  static Operand.Local getArray(int slot) {
    return new Operand.Local(FIRST_SLOT_ID - 2 * slot, ValueType.FLOAT_ARRAY);
  }

  static Operand.Local getBaseAddress(int slot) {
    return new Operand.Local(FIRST_SLOT_ID - 2 * slot - 1, ValueType.INT);
  }

  List<Operand.Local> getParameters() {
    return Stream.concat(
            Stream.of(CONTEXT, SHARED, TABLE, THREAD, TABLE_ROW, BLOCK),
            IntStream.range(0, slotCount).mapToObj(KernelBody::getArray))
        .toList();
  }

  /** Bodies have thousands of statements and are looked up often, so this reads none of them. */
  @Override
  public int hashCode() {
    return Objects.hash(blockCount, sharedSize, slotCount, statements.size());
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof KernelBody body
        && threadCount == body.threadCount
        && hashCode() == body.hashCode()
        && blockCount == body.blockCount
        && sharedSize == body.sharedSize
        && statements.equals(body.statements);
  }
}

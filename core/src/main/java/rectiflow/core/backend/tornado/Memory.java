package rectiflow.core.backend.tornado;

import static rectiflow.core.backend.tornado.KernelBuilder.VECTOR_WIDTH;

import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.tensor.Tensor;

/** Generates loads and stores. They use vectors wherever the addresses are provably aligned. */
final class Memory {
  private static final List<Operation> COMPONENTS =
      List.of(Operation.GET_X, Operation.GET_Y, Operation.GET_Z, Operation.GET_W);

  private final KernelBuilder builder;

  Memory(KernelBuilder builder) {
    this.builder = builder;
  }

  /** The vector width for runs of {@code length} contiguous floats. */
  static int selectWidth(int length) {
    return length % VECTOR_WIDTH == 0 ? VECTOR_WIDTH : 1;
  }

  /**
   * The values at {@code width} consecutive indices of an access. Equal loads in one scope are
   * merged, so a scope must not load an address both before and after storing to it.
   */
  List<Operand> load(Access access, IntValue index, int width) {
    Tensor constant = access.buffer().constant();
    if (constant != null && constant.shape().size() == 1) {
      return Collections.nCopies(width, Operand.of(constant.get(0)));
    }
    int slot = builder.findSlot(access.buffer(), access.offset());
    List<IntValue> offsets = access.map().applyToRange(index, width);
    if (isVector(access, offsets)) {
      return unpack(
          builder.compute(
              Operation.LOAD_VECTOR,
              KernelBody.getArray(slot),
              toAddress(slot, offsets.getFirst())));
    }
    return offsets.stream()
        .<Operand>map(offset ->
            builder.compute(Operation.LOAD, KernelBody.getArray(slot), toAddress(slot, offset)))
        .toList();
  }

  void store(Access access, IntValue index, List<Operand> values) {
    int slot = builder.findSlot(access.buffer(), access.offset());
    List<IntValue> offsets = access.map().applyToRange(index, values.size());
    if (isVector(access, offsets)) {
      Operand vector = builder.compute(Operation.NEW_FLOAT4, values.toArray(Operand[]::new));
      builder.execute(
          Operation.STORE_VECTOR,
          KernelBody.getArray(slot),
          toAddress(slot, offsets.getFirst()),
          vector);
      return;
    }
    for (int i = 0; i < values.size(); i++) {
      builder.execute(
          Operation.STORE,
          KernelBody.getArray(slot),
          toAddress(slot, offsets.get(i)),
          values.get(i));
    }
  }

  Operand loadShared(IntValue address) {
    return builder.execute(Operation.LOAD_SHARED, KernelBody.SHARED, address.toOperand());
  }

  /** One value, or a vector from an aligned address. */
  List<Operand> loadShared(IntValue address, int width) {
    return width == 1
        ? List.of(loadShared(address))
        : unpack(
            builder.execute(Operation.LOAD_SHARED_VECTOR, KernelBody.SHARED, address.toOperand()));
  }

  /** Combines {@code count} floats of shared memory that lie {@code stride} apart. */
  Operand reduceShared(ElementwiseOp reduction, IntValue first, int stride, int count) {
    return IntStream.range(0, count)
        .mapToObj(i -> loadShared(first.plus(i * stride)))
        .reduce((left, right) -> builder.compute(DeviceOps.getCombiner(reduction), left, right))
        .orElseThrow();
  }

  void storeShared(IntValue address, List<Operand> values) {
    for (int i = 0; i < values.size(); i++) {
      builder.execute(
          Operation.STORE_SHARED, KernelBody.SHARED, address.plus(i).toOperand(), values.get(i));
    }
  }

  /**
   * Copies one float or one aligned vector to shared memory, or zeros where the source is invalid.
   * An asynchronous copy completes only when it has been committed and awaited.
   */
  void copyToShared(Buffer buffer, Element source, IntValue target, int width, boolean isAsync) {
    int slot = builder.findSlot(buffer, 0);
    Operand array = KernelBody.getArray(slot);
    Operand address = toAddress(slot, source.index());
    builder.runIf(
        source.isValid(),
        () -> {
          if (isAsync) {
            Operation copy = width == 1 ? Operation.COPY_ASYNC : Operation.COPY_VECTOR_ASYNC;
            builder.execute(copy, KernelBody.SHARED, target.toOperand(), array, address);
          } else if (width == 1) {
            storeShared(target, List.of(builder.execute(Operation.LOAD, array, address)));
          } else {
            storeShared(target, unpack(builder.execute(Operation.LOAD_VECTOR, array, address)));
          }
        },
        () -> storeShared(target, Collections.nCopies(width, Operand.of(0f))));
  }

  private static boolean isVector(Access access, List<IntValue> offsets) {
    IntValue first = offsets.getFirst();
    return offsets.size() == VECTOR_WIDTH
        && access.offset() % VECTOR_WIDTH == 0
        && first.isMultipleOf(VECTOR_WIDTH)
        && IntStream.range(1, VECTOR_WIDTH)
            .allMatch(i -> offsets.get(i).minus(first).isConstant(i));
  }

  private Operand toAddress(int slot, IntValue offset) {
    return IntValue.of(builder, KernelBody.getBaseAddress(slot), 0, Integer.MAX_VALUE)
        .plus(offset)
        .toOperand();
  }

  private List<Operand> unpack(Operand vector) {
    return COMPONENTS.stream()
        .<Operand>map(component -> builder.compute(component, vector))
        .toList();
  }
}

package rectiflow.core.backend.tornado;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.plan.Step;

/**
 * A fused step or a copy over a flat domain. Values are numbered as in {@link Step.Fused}: first
 * the reads, then one for each instruction.
 */
record Pass(int size, List<Access> reads, List<Step.Instruction> instructions, List<Store> stores) {
  /**
   * Writes a value if {@code reduction} is {@link ElementwiseOp#COPY}, and otherwise reduces it.
   */
  record Store(int value, Access target, ElementwiseOp reduction) {
    boolean isReduction() {
      return reduction != ElementwiseOp.COPY;
    }
  }

  /** A pass without the reads and instructions that no store depends on. */
  static Pass create(
      int size, List<Access> reads, List<Step.Instruction> instructions, List<Store> stores) {
    BitSet used = new BitSet();
    stores.forEach(store -> used.set(store.value));
    for (int i = instructions.size() - 1; i >= 0; i--) {
      if (used.get(reads.size() + i)) {
        used.set(instructions.get(i).left());
        used.set(instructions.get(i).right());
      }
    }
    IntUnaryOperator renumber = value -> used.get(0, value).cardinality();
    return new Pass(
        size,
        IntStream.range(0, reads.size()).filter(used::get).mapToObj(reads::get).toList(),
        IntStream.range(0, instructions.size())
            .filter(i -> used.get(reads.size() + i))
            .mapToObj(instructions::get)
            .map(next ->
                new Step.Instruction(
                    next.op(), renumber.applyAsInt(next.left()), renumber.applyAsInt(next.right())))
            .toList(),
        stores.stream()
            .map(
                store -> new Store(renumber.applyAsInt(store.value), store.target, store.reduction))
            .toList());
  }

  static Pass createCopy(int size, Access source, Access target) {
    return new Pass(
        size, List.of(source), List.of(), List.of(new Store(0, target, ElementwiseOp.COPY)));
  }

  /** Adds up the consecutive parts of a buffer, each as large as {@code target}. */
  static Pass createPartialSum(Buffer parts, Buffer target) {
    int size = target.size();
    int partCount = parts.size() / size;
    // A few parts are read side by side, which needs no reduction and so fuses into any consumer.
    if (partCount > 8) {
      Access sums = new Access(target, 0, IndexMap.createDense(size).repeat(partCount));
      return new Pass(
          parts.size(),
          List.of(Access.of(parts)),
          List.of(),
          List.of(new Store(0, sums, ElementwiseOp.ADD)));
    }
    return new Pass(
        size,
        IntStream.range(0, partCount)
            .mapToObj(part -> new Access(parts, part * size, IndexMap.createDense(size)))
            .toList(),
        IntStream.range(1, partCount)
            .mapToObj(part ->
                new Step.Instruction(ElementwiseOp.ADD, part == 1 ? 0 : partCount + part - 2, part))
            .toList(),
        List.of(new Store(2 * partCount - 2, Access.of(target), ElementwiseOp.COPY)));
  }

  Pass withStores(List<Store> others) {
    return create(size, reads, instructions, others);
  }

  List<Store> getReductions() {
    return stores.stream().filter(Store::isReduction).toList();
  }

  boolean writesVariable() {
    return stores.stream().anyMatch(store -> store.target.buffer().kind() == Buffer.Kind.VARIABLE);
  }

  /** Generates the instructions for {@code width} elements, and returns every value's elements. */
  List<List<Operand>> evaluate(DeviceOps ops, int width, Function<Access, List<Operand>> read) {
    List<List<Operand>> values = new ArrayList<>(reads.stream().map(read).toList());
    for (Step.Instruction next : instructions) {
      List<Operand> left = values.get(next.left());
      List<Operand> right = values.get(next.right());
      values.add(
          IntStream.range(0, width)
              .mapToObj(i -> ops.apply(next.op(), left.get(i), right.get(i)))
              .toList());
    }
    return values;
  }
}

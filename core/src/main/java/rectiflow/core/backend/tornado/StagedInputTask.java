package rectiflow.core.backend.tornado;

import java.util.List;
import java.util.function.Predicate;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;
import rectiflow.core.tensor.Shape;

/**
 * Copies a large input from one of two halves of a variable, so that the host can upload the next
 * run's values to the other half meanwhile. A small input, 0 or 1, selects the half.
 */
final class StagedInputTask extends Task {
  /** Below this, a separate upload would take longer than the copy that it hides. */
  private static final int MIN_SIZE = 1 << 15;

  private static final int MAX_SIZE = 1 << 26;

  /** The lowest bit that is set in 1.0f, and not in 0.0f. */
  private static final int SELECTOR_BIT = 23;

  final Node input;
  final Buffer halves;
  final Buffer selector = new Buffer(Buffer.Kind.INPUT, Node.input(Shape.SCALAR));

  StagedInputTask(Node input, Buffer target) {
    this.input = input;
    halves = new Buffer(Buffer.Kind.VARIABLE, Node.variable(Shape.of(2, target.size())));
    operands.addAll(List.of(Access.of(halves), Access.of(selector)));
    results.add(Access.of(target));
  }

  static boolean isWorthStaging(Node source) {
    return source.op() instanceof Op.Input
        && source.shape().size() >= MIN_SIZE
        && source.shape().size() <= MAX_SIZE;
  }

  @Override
  boolean accepts(Pass pass) {
    return false;
  }

  @Override
  KernelBuilder generate(Predicate<Buffer> isNeeded) {
    int size = input.shape().size();
    return MapReduceKernel.generateForEachVector(
        size,
        (builder, index) -> {
          Memory memory = new Memory(builder);
          Operand bits =
              builder.compute(
                  Operation.FLOAT_TO_BITS,
                  memory.load(Access.of(selector), builder.createInt(0), 1).getFirst());
          IntValue half =
              IntValue.of(builder, builder.copy(bits), 0, Integer.MAX_VALUE)
                  .dividedBy(1 << SELECTOR_BIT)
                  .modulo(2);
          memory.store(
              results.getFirst(),
              index,
              memory.load(
                  Access.of(halves), half.times(size).plus(index), Memory.selectWidth(size)));
        });
  }

  @Override
  String describe() {
    return "input " + input.shape();
  }
}

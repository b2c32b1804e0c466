package rectiflow.core.backend.tornado;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import rectiflow.core.backend.tornado.Operand.Local;

/** Builds a {@link KernelBody} from Java code that runs once, eliminating common subexpressions. */
final class KernelBuilder {
  /** The number of floats in a vector load or store. */
  static final int VECTOR_WIDTH = 4;

  /** A buffer and an offset in it, which the body receives as an array and a base address. */
  record Slot(Buffer buffer, int offset) {}

  private record Expression(Operation operation, List<Operand> operands) {}

  private record Scope(List<Statement> statements, Map<Expression, Local> expressions) {
    Scope() {
      this(new ArrayList<>(), new HashMap<>());
    }
  }

  final IntValue thread;
  final IntValue block;
  private final int threadCount;
  private final int blockCount;
  private final Deque<Scope> scopes = new ArrayDeque<>(List.of(new Scope()));
  private final List<Slot> slots = new ArrayList<>();
  private int localCount;
  private int sharedSize;
  private int addressLoadIndex;

  KernelBuilder(int threadCount, int blockCount) {
    this.threadCount = threadCount;
    this.blockCount = blockCount;
    thread = IntValue.of(this, KernelBody.THREAD, 0, threadCount - 1);
    block = IntValue.of(this, KernelBody.BLOCK, 0, blockCount - 1);
  }

  int threadCount() {
    return threadCount;
  }

  IntValue createInt(int value) {
    return IntValue.of(this, value);
  }

  /** An operation whose result depends only on its operands, and so is computed once. */
  Local compute(Operation operation, Operand... operands) {
    Expression expression = new Expression(operation, List.of(operands));
    for (Scope scope : scopes) {
      Local known = scope.expressions.get(expression);
      if (known != null) {
        return known;
      }
    }
    Local result = execute(operation, operands);
    scopes.getFirst().expressions.put(expression, result);
    return result;
  }

  /** An operation that has side effects, or that reads a variable or shared memory. */
  Local execute(Operation operation, Operand... operands) {
    ValueType type = operation == Operation.MOVE ? operands[0].type() : operation.result;
    Local result = new Local(localCount++, type);
    assign(result, operation, operands);
    return result;
  }

  /**
   * A copy of a value. It declares a variable, or reads one so that {@link #compute} may use it.
   */
  Local copy(Operand value) {
    return execute(Operation.MOVE, value);
  }

  /** Overwrites a variable that {@link #copy} declared. */
  void assign(Local variable, Operation operation, Operand... operands) {
    List<Operand> all = new ArrayList<>(List.of(operands));
    if (operation.owner == ValueType.CONTEXT) {
      all.addFirst(KernelBody.CONTEXT);
    }
    append(new Statement.Assignment(variable, operation, all));
  }

  /** Generates an int that is negative where the condition is false. */
  Operand computeSign(BranchCondition condition) {
    return condition.nonNegatives().stream()
        .map(IntValue::toOperand)
        .reduce((left, right) -> compute(Operation.OR, left, right))
        .orElse(Operand.of(0));
  }

  void runIf(BranchCondition condition, Runnable body) {
    runIf(condition, body, () -> {});
  }

  void runIf(BranchCondition condition, Runnable body, Runnable otherwise) {
    if (condition.isAlwaysTrue()) {
      body.run();
    } else if (condition.isAlwaysFalse()) {
      otherwise.run();
    } else {
      append(new Statement.Branch(computeSign(condition), collect(body), collect(otherwise)));
    }
  }

  void repeat(int count, Consumer<IntValue> body) {
    appendLoop(count, Operand.of(count), body);
  }

  /** A loop that the device's compiler cannot unroll, since it would then spill registers. */
  void repeatRolled(int count, Consumer<IntValue> body) {
    appendLoop(count, compute(Operation.INT_ADD, createOpaqueZero(), Operand.of(count)), body);
  }

  /**
   * The thread's index as a value that seems to change with {@code counter}. What is derived from
   * it is computed again in each iteration, instead of being hoisted into registers.
   */
  IntValue getUnhoistedThread(IntValue counter) {
    Operand zero = compute(Operation.INT_MULTIPLY, createOpaqueZero(), counter.toOperand());
    return IntValue.of(
        this, compute(Operation.INT_ADD, KernelBody.THREAD, zero), 0, threadCount - 1);
  }

  /** The sign of a base address. */
  private Operand createOpaqueZero() {
    return compute(
        Operation.SHIFT_RIGHT_UNSIGNED, KernelBody.getBaseAddress(0), Operand.of(Integer.SIZE - 1));
  }

  private void appendLoop(int count, Operand bound, Consumer<IntValue> body) {
    if (count == 1) {
      body.accept(createInt(0));
      return;
    }
    Local counter = new Local(localCount++, ValueType.INT);
    append(
        new Statement.Loop(
            counter, bound, collect(() -> body.accept(IntValue.of(this, counter, 0, count - 1)))));
  }

  void synchronizeBlock() {
    execute(Operation.BARRIER);
  }

  /** Reserves floats of shared memory, aligned for vectors, and returns their address. */
  int allocateShared(int size) {
    int address = sharedSize;
    sharedSize += Math.ceilDiv(size, VECTOR_WIDTH) * VECTOR_WIDTH;
    return address;
  }

  /** The index of the slot for a buffer and an offset, which is added on first use. */
  int findSlot(Buffer buffer, int offset) {
    Slot slot = new Slot(buffer, offset);
    if (!slots.contains(slot)) {
      loadBaseAddress(slots.size());
      slots.add(slot);
    }
    return slots.indexOf(slot);
  }

  List<Slot> slots() {
    return List.copyOf(slots);
  }

  /** Slots first used from here on load their addresses here, and take no registers before. */
  void deferAddressLoads() {
    addressLoadIndex = scopes.getLast().statements.size();
  }

  KernelBody build() {
    return new KernelBody(
        threadCount, blockCount, sharedSize, slots.size(), scopes.getFirst().statements);
  }

  private void loadBaseAddress(int slot) {
    Local index = new Local(localCount++, ValueType.INT);
    List<Statement> loads =
        List.of(
            new Statement.Assignment(
                index, Operation.INT_ADD, List.of(KernelBody.TABLE_ROW, Operand.of(slot))),
            new Statement.Assignment(
                KernelBody.getBaseAddress(slot),
                Operation.LOAD_TABLE,
                List.of(KernelBody.TABLE, index)));
    scopes.getLast().statements.addAll(addressLoadIndex, loads);
    addressLoadIndex += loads.size();
  }

  private List<Statement> collect(Runnable body) {
    scopes.push(new Scope());
    body.run();
    return scopes.pop().statements;
  }

  private void append(Statement statement) {
    scopes.getFirst().statements.add(statement);
  }
}

package rectiflow.core.backend.cpu.fused;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import rectiflow.core.backend.common.ScalarOps;
import rectiflow.core.backend.cpu.simd.JitWarmup;
import rectiflow.core.backend.cpu.simd.Kernel;
import rectiflow.core.backend.cpu.simd.Simd;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.plan.Step;

/**
 * Runs an elementwise program over a block, one instruction at a time. All programs share its
 * per-op kernels, so those are JIT-compiled early.
 */
final class Interpreter {
  /** Up to this many elements, an uncommon op runs as scalar code, to avoid compiling a kernel. */
  private static final int MAX_SCALAR_ELEMENT_COUNT = 256;

  private static final Map<ElementwiseOp, Kernel> KERNEL_CACHE = new ConcurrentHashMap<>();

  /** An op from two operands to a third, each a buffer or a register. */
  private record Operation(Kernel kernel, int left, int right, int result) {}

  private final int bufferCount;
  private final Operation[] operations;
  private int registerCount;

  Interpreter(ElementwiseProgram program, int elementCount) {
    bufferCount = program.bufferCount();
    int readCount = program.readCount();
    int[] lastUse = new int[program.valueCount()];
    for (int value = readCount; value < lastUse.length; value++) {
      lastUse[program.instructions().get(value - readCount).left()] = value;
      lastUse[program.instructions().get(value - readCount).right()] = value;
    }
    program.outputs().forEach(output -> lastUse[output.value()] = lastUse.length);
    int[] locations = IntStream.range(0, lastUse.length).toArray();
    Deque<Integer> free = new ArrayDeque<>();
    List<Operation> all = new ArrayList<>();
    for (int value = readCount; value < locations.length; value++) {
      Step.Instruction next = program.instructions().get(value - readCount);
      for (int previous = readCount; previous < value; previous++) {
        if (lastUse[previous] == value) {
          free.push(locations[previous]);
        }
      }
      locations[value] = free.isEmpty() ? bufferCount + registerCount++ : free.pop();
      all.add(
          new Operation(
              getKernel(next.op(), elementCount),
              locations[next.left()],
              locations[next.right()],
              locations[value]));
    }
    for (int buffer = readCount; buffer < bufferCount; buffer++) {
      ElementwiseProgram.Output output = program.outputs().get(buffer - readCount);
      all.add(
          new Operation(
              getKernel(output.reduction(), elementCount),
              locations[output.value()],
              buffer,
              buffer));
    }
    operations = all.toArray(Operation[]::new);
  }

  private static Kernel getKernel(ElementwiseOp op, int elementCount) {
    boolean isScalar =
        switch (op) {
          case SIN, COS -> true;
          case DIVIDE, SQRT, MAXIMUM, EQUAL, HASH -> elementCount <= MAX_SCALAR_ELEMENT_COUNT;
          // The scalar forms of exp, log and the activations round differently.
          case COPY,
              DETACH,
              ADD,
              SUBTRACT,
              MULTIPLY,
              EXP,
              LOG,
              TANH,
              GELU,
              GELU_DERIVATIVE,
              SILU,
              SILU_DERIVATIVE ->
              false;
        };
    return isScalar
        ? (slots, rowCount, columnCount) -> runScalar(op, slots, rowCount, columnCount)
        : KERNEL_CACHE.computeIfAbsent(op, Interpreter::generateKernel);
  }

  private static Kernel generateKernel(ElementwiseOp op) {
    Kernel kernel = ElementwiseProgram.of(op).toKernel();
    JitWarmup.start(kernel, 2, 1).markRequired();
    return kernel;
  }

  private static void runScalar(ElementwiseOp op, long[] slots, int rowCount, int columnCount) {
    for (int row = 0; row < rowCount; row++) {
      for (int i = 0; i < columnCount; i++) {
        Simd.store(
            slots[4] + row * slots[5] + i,
            ScalarOps.apply(
                op,
                Simd.load(slots[0] + row * slots[1] + i),
                Simd.load(slots[2] + row * slots[3] + i)));
      }
    }
  }

  long scratchSize() {
    return (long) registerCount * LoopBlocking.BLOCK_SIZE;
  }

  /** As {@link Kernel#run}, with temporary slots and scratch memory. */
  void run(long[] slots, int rowCount, int columnCount, long[] operationSlots, long scratch) {
    for (Operation operation : operations) {
      bind(operationSlots, 0, operation.left, slots, columnCount, scratch);
      bind(operationSlots, 1, operation.right, slots, columnCount, scratch);
      bind(operationSlots, 2, operation.result, slots, columnCount, scratch);
      operation.kernel.run(operationSlots, rowCount, columnCount);
    }
  }

  private void bind(
      long[] target, int position, int operand, long[] slots, int columnCount, long scratch) {
    if (operand < bufferCount) {
      Kernel.bind(target, position, slots[2 * operand], slots[2 * operand + 1]);
    } else {
      Kernel.bind(
          target,
          position,
          scratch + (long) (operand - bufferCount) * LoopBlocking.BLOCK_SIZE,
          columnCount);
    }
  }
}

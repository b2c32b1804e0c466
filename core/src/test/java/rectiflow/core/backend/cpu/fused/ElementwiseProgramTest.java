package rectiflow.core.backend.cpu.fused;

import static org.assertj.core.api.Assertions.assertThat;
import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import rectiflow.core.backend.cpu.simd.Kernel;
import rectiflow.core.backend.cpu.simd.VectorOps;
import rectiflow.core.backend.host.HostMemory;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.plan.Step;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** A kernel may replace the interpreter at any time, so their results must be bitwise identical. */
@Tag("every-width")
class ElementwiseProgramTest {
  private static final int READ_COUNT = 3;
  private static final int ROW_COUNT = 2;
  private static final int COLUMN_COUNT = 2 * LANES;
  private static final int SIZE = ROW_COUNT * COLUMN_COUNT;

  @Test
  void kernelsAreBitwiseIdenticalToInterpreter() {
    SplittableRandom random = new SplittableRandom(1);
    List<ElementwiseOp> ops =
        Arrays.stream(ElementwiseOp.values()).filter(VectorOps::isSupported).toList();
    for (int trial = 0; trial < 4 * ops.size(); trial++) {
      List<Step.Instruction> instructions = new ArrayList<>();
      for (int value = READ_COUNT; value < READ_COUNT + 4; value++) {
        ElementwiseOp op =
            ops.get((value == READ_COUNT ? trial : random.nextInt(1000)) % ops.size());
        // HASH requires operands in [0, 1), which only the reads are guaranteed to be.
        int choices = op == ElementwiseOp.HASH ? READ_COUNT : value;
        int left = random.nextInt(choices);
        instructions.add(
            new Step.Instruction(op, left, op.arity() == 1 ? left : random.nextInt(choices)));
      }
      ElementwiseProgram program =
          new ElementwiseProgram(
              READ_COUNT,
              instructions,
              List.of(
                  new ElementwiseProgram.Output(READ_COUNT, ElementwiseOp.COPY),
                  new ElementwiseProgram.Output(READ_COUNT + 2, ElementwiseOp.ADD),
                  new ElementwiseProgram.Output(READ_COUNT + 3, ElementwiseOp.COPY)));
      Interpreter interpreter = new Interpreter(program, trial % 2 == 0 ? SIZE : Integer.MAX_VALUE);
      try (HostMemory memory = new HostMemory()) {
        long scratch = memory.allocate(interpreter.scratchSize()).address() / Float.BYTES;
        Kernel interpreted =
            (slots, rows, columns) -> interpreter.run(slots, rows, columns, new long[6], scratch);
        assertThat(run(program.toKernel(), program, memory))
            .as("%s", program)
            .isEqualTo(run(interpreted, program, memory));
      }
    }
  }

  private static float[] run(Kernel kernel, ElementwiseProgram program, HostMemory memory) {
    MemorySegment buffers = memory.allocate((long) program.bufferCount() * SIZE);
    buffers.copyFrom(
        MemorySegment.ofArray(
            Tensor.generate(
                    Shape.of(program.bufferCount(), SIZE), RandomStream.of(0, "test")::uniform)
                .toArray()));
    long[] slots = new long[2 * program.bufferCount()];
    Kernel.bindStrided(
        slots, 0, program.bufferCount(), buffers.address() / Float.BYTES, SIZE, COLUMN_COUNT);
    kernel.run(slots, ROW_COUNT, COLUMN_COUNT);
    return buffers.toArray(ValueLayout.JAVA_FLOAT);
  }
}

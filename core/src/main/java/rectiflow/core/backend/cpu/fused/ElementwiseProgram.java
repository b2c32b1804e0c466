package rectiflow.core.backend.cpu.fused;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import rectiflow.core.backend.cpu.simd.Kernel;
import rectiflow.core.backend.cpu.simd.KernelGenerator;
import rectiflow.core.backend.cpu.simd.VectorOps;
import rectiflow.core.backend.cpu.simd.VectorValue;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.plan.Step;

/**
 * The shape-independent part of a fused step, so that steps can share a kernel. Its buffers are the
 * reads, then the outputs.
 */
record ElementwiseProgram(
    int readCount, List<Step.Instruction> instructions, List<Output> outputs) {
  /** A value that is reduced into a buffer, or with {@link ElementwiseOp#COPY} overwrites it. */
  record Output(int value, ElementwiseOp reduction) {}

  /** A single op, from two buffers to a third. */
  static ElementwiseProgram of(ElementwiseOp op) {
    return new ElementwiseProgram(
        2,
        List.of(new Step.Instruction(op, 0, op.arity() - 1)),
        List.of(new Output(2, ElementwiseOp.COPY)));
  }

  int bufferCount() {
    return readCount + outputs.size();
  }

  int valueCount() {
    return readCount + instructions.size();
  }

  boolean isVectorizable() {
    return instructions.stream().map(Step.Instruction::op).allMatch(VectorOps::isSupported);
  }

  Kernel toKernel() {
    return KernelGenerator.generate(
        bufferCount(),
        loop -> {
          List<VectorValue> values =
              new ArrayList<>(IntStream.range(0, readCount).mapToObj(loop::load).toList());
          for (Step.Instruction next : instructions) {
            values.add(
                VectorOps.INSTANCE.apply(
                    next.op(), values.get(next.left()), values.get(next.right())));
          }
          for (int i = 0; i < outputs.size(); i++) {
            VectorValue value = values.get(outputs.get(i).value);
            ElementwiseOp reduction = outputs.get(i).reduction;
            loop.store(
                readCount + i,
                reduction == ElementwiseOp.COPY
                    ? value
                    : VectorOps.INSTANCE.apply(reduction, value, loop.load(readCount + i)));
          }
        });
  }
}

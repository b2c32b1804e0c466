package rectiflow.core.backend.cpu.fused;

import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import rectiflow.core.backend.cpu.runtime.Job;
import rectiflow.core.backend.cpu.runtime.ReducePartialsJob;
import rectiflow.core.backend.cpu.runtime.Workspace;
import rectiflow.core.backend.cpu.simd.Kernel;
import rectiflow.core.backend.cpu.simd.MemoryOps;
import rectiflow.core.backend.cpu.simd.Simd;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.Node;
import rectiflow.core.plan.Step;
import rectiflow.core.tensor.View;

/** Runs a fused step one block at a time. */
public final class FusedJob implements Job {

  /** A reduction is folded after this many rows at the latest, which bounds its rounding error. */
  private static final int ROWS_PER_FOLD = 1024;

  private static final int NONE = -1;

  /** A thread's iteration state within a task. The arrays have an entry for each buffer. */
  private static final class Cursor {
    final long[] slots = new long[4 * Step.Fused.MAX_BUFFERS];
    final long[] operationSlots = new long[4 * Step.Fused.MAX_BUFFERS];
    final int[] planeOffsets = new int[2 * Step.Fused.MAX_BUFFERS];

    /** The offset of the block that the buffer's register holds. */
    final int[] registerOffsets = new int[2 * Step.Fused.MAX_BUFFERS];

    // The size of the current block, and the rows since the reductions were last reset.
    int rowCount;
    int columnCount;
    int mergeFactor;
    int unfoldedRowCount;
  }

  private static final ThreadLocal<Cursor> CURSORS = ThreadLocal.withInitial(Cursor::new);

  private final int elementCount;
  private final LoopBlocking blocks;
  private final ReductionPartition partition;
  private final JitKernel jitKernel;
  private final Interpreter interpreter;

  /** The reads, then the reductions, then the writes, which may replace a read. */
  private final BlockOperand[] operands;

  private final int firstReduction;
  private final int firstWrite;
  private final Step.Store[] reductions;

  public static List<Job> createJobs(Step.Fused step, Workspace workspace) {
    FusedJob job = new FusedJob(step, workspace);
    List<Job> jobs = new ArrayList<>(List.of(job));
    int parts = job.partition.parts().partCount();
    for (int i = 0; parts > 1 && i < job.reductions.length; i++) {
      Step.Store store = job.reductions[i];
      int size = store.target().shape().size();
      jobs.add(
          new ReducePartialsJob(
              store.reduction(),
              job.operands[job.firstReduction + i].address,
              size,
              parts,
              workspace.getAddress(store.target()),
              size));
    }
    return jobs;
  }

  private FusedJob(Step.Fused step, Workspace workspace) {
    List<Step.Store> stores =
        step.stores().stream()
            .sorted(Comparator.comparing(store -> step.covers(store.target())))
            .toList();
    reductions =
        stores.stream().filter(store -> !step.covers(store.target())).toArray(Step.Store[]::new);
    firstReduction = step.reads().size();
    firstWrite = firstReduction + reductions.length;
    ElementwiseProgram program =
        new ElementwiseProgram(
            firstReduction,
            step.instructions(),
            stores.stream()
                .map(store ->
                    new ElementwiseProgram.Output(
                        store.value(),
                        step.covers(store.target()) ? ElementwiseOp.COPY : store.reduction()))
                .toList());
    elementCount = step.domain().size();
    jitKernel = JitKernel.of(program);
    interpreter = new Interpreter(program, step.domain().size());

    List<Node> buffers =
        Stream.concat(step.reads().stream(), stores.stream().map(Step.Store::target)).toList();
    List<View> views =
        LoopBlocking.reorderAxes(
            buffers.stream().map(step::view).toList(), firstReduction, firstWrite);
    blocks = new LoopBlocking(views);
    long reducedSize =
        Arrays.stream(reductions).mapToLong(store -> store.target().shape().size()).sum();
    partition =
        ReductionPartition.of(
            views.getFirst().shape(),
            blocks.blockCount,
            views.subList(firstReduction, firstWrite),
            reducedSize,
            workspace.targetTaskCount());
    int partialCount = partition.parts().partCount();
    long parts = workspace.allocateShared(reducedSize * partialCount);
    operands = new BlockOperand[buffers.size()];
    for (int i = 0; i < operands.length; i++) {
      boolean hasPartials = partialCount > 1 && i >= firstReduction && i < firstWrite;
      operands[i] =
          new BlockOperand(
              hasPartials ? parts : workspace.getAddress(buffers.get(i)),
              views.get(i),
              interpreter.scratchSize() + (long) i * LoopBlocking.BLOCK_SIZE);
      parts += hasPartials ? (long) buffers.get(i).shape().size() * partialCount : 0;
    }
  }

  @Override
  public int taskCount() {
    return partition.tasks().partCount();
  }

  @Override
  public long scratchSize() {
    return interpreter.scratchSize() + (long) operands.length * LoopBlocking.BLOCK_SIZE;
  }

  @Override
  public void run(int task, long scratch) {
    Cursor cursor = CURSORS.get();
    Kernel kernel = jitKernel.recordWorkAndGet(elementCount / taskCount());
    int parts = partition.parts().partCount();
    for (int next = partition.tasks().start(task); next < partition.tasks().end(task); next++) {
      runPart(next / parts, next % parts, kernel, cursor, scratch);
    }
  }

  private void runPart(int group, int part, @Nullable Kernel kernel, Cursor cursor, long scratch) {
    for (int i = 0; i < reductions.length; i++) {
      int size = reductions[i].target().shape().size() / partition.groupCount();
      MemoryOps.fill(
          getPartialAddress(i, part) + (long) group * size, size, reductions[i].initialValue());
    }
    Arrays.fill(cursor.registerOffsets, 0, operands.length, NONE);
    cursor.columnCount = 0;
    int first = group * partition.parts().itemCount();
    int end = first + partition.parts().end(part);
    for (int block = first + partition.parts().start(part), plane = NONE; block < end; block++) {
      if (block / blocks.blocksPerPlane != plane) {
        plane = block / blocks.blocksPerPlane;
        for (int i = 0; i < operands.length; i++) {
          cursor.planeOffsets[i] = operands[i].planeOffset(plane * blocks.height * blocks.width);
        }
      }
      bindBlock(block % blocks.blocksPerPlane, part, cursor, scratch);
      int paddedWidth = Simd.roundUp(cursor.columnCount, LANES);
      if (kernel == null) {
        interpreter.run(cursor.slots, cursor.rowCount, paddedWidth, cursor.operationSlots, scratch);
      } else {
        kernel.run(cursor.slots, cursor.rowCount, paddedWidth);
      }
      for (int i = firstWrite; i < operands.length; i++) {
        if (cursor.registerOffsets[i] != NONE) {
          operands[i].fold(
              ElementwiseOp.COPY,
              operands[i].address + cursor.registerOffsets[i],
              cursor.rowCount,
              cursor.columnCount,
              cursor.mergeFactor,
              scratch);
        }
      }
    }
    for (int i = firstReduction; i < firstWrite; i++) {
      fold(i, part, cursor, scratch);
    }
  }

  /** Binds each buffer to a block of the current plane: directly, or else through its register. */
  private void bindBlock(int block, int part, Cursor cursor, long scratch) {
    int row = blocks.firstRow(block);
    int column = blocks.firstColumn(block);
    int rowCount = blocks.rowCount(block);
    int columnCount = blocks.columnCount(block);
    int mergeFactor = blocks.mergeFactor(block);
    int paddedWidth = Simd.roundUp(columnCount, LANES);
    boolean resetsRegisters =
        columnCount != cursor.columnCount || cursor.unfoldedRowCount >= ROWS_PER_FOLD;
    for (int i = 0; i < operands.length; i++) {
      BlockOperand operand = operands[i];
      int offset = cursor.planeOffsets[i] + operand.offset(row, column);
      if (operand.isContiguous(mergeFactor)
          && (i < firstReduction || (i >= firstWrite && paddedWidth == columnCount))) {
        operand.bindDirectly(cursor.slots, i, offset, mergeFactor);
        cursor.registerOffsets[i] = NONE;
      } else if (resetsRegisters
          || offset != cursor.registerOffsets[i]
          || (operand.variesByRow && rowCount != cursor.rowCount)) {
        if (i < firstReduction) {
          operand.expand(offset, rowCount, columnCount, mergeFactor, scratch);
        } else if (i < firstWrite) {
          fold(i, part, cursor, scratch);
          operand.clear(
              reductions[i - firstReduction].initialValue(), rowCount, paddedWidth, scratch);
        }
        operand.bindRegister(cursor.slots, i, paddedWidth, scratch);
        cursor.registerOffsets[i] = offset;
      }
    }
    cursor.rowCount = rowCount;
    cursor.columnCount = columnCount;
    cursor.mergeFactor = mergeFactor;
    cursor.unfoldedRowCount = (resetsRegisters ? 0 : cursor.unfoldedRowCount) + rowCount;
  }

  private void fold(int buffer, int part, Cursor cursor, long scratch) {
    if (cursor.registerOffsets[buffer] != NONE) {
      int reduction = buffer - firstReduction;
      operands[buffer].fold(
          reductions[reduction].reduction(),
          getPartialAddress(reduction, part) + cursor.registerOffsets[buffer],
          cursor.rowCount,
          cursor.columnCount,
          cursor.mergeFactor,
          scratch);
    }
  }

  private long getPartialAddress(int reduction, int part) {
    return operands[firstReduction + reduction].address
        + (long) part * reductions[reduction].target().shape().size();
  }
}

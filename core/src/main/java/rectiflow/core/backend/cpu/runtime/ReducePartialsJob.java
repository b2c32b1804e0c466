package rectiflow.core.backend.cpu.runtime;

import rectiflow.core.backend.cpu.simd.MemoryOps;
import rectiflow.core.graph.ElementwiseOp;

/** Reduces the partial results of a job's tasks, in a fixed order. */
public final class ReducePartialsJob implements Job {
  private static final int FLOATS_PER_TASK = 16 * 1024;

  private final ElementwiseOp reduction;
  private final long partialsAddress;
  private final long stride;
  private final int partialCount;
  private final long target;
  private final int size;

  /** {@code target} may alias the first partial result. */
  public ReducePartialsJob(
      ElementwiseOp reduction,
      long partialsAddress,
      long stride,
      int partialCount,
      long target,
      int size) {
    this.reduction = reduction;
    this.partialsAddress = partialsAddress;
    this.stride = stride;
    this.partialCount = partialCount;
    this.target = target;
    this.size = size;
  }

  @Override
  public int taskCount() {
    return Math.ceilDiv(size, FLOATS_PER_TASK);
  }

  @Override
  public void run(int task, long scratch) {
    int start = task * FLOATS_PER_TASK;
    int count = Math.min(FLOATS_PER_TASK, size - start);
    MemoryOps.copy(partialsAddress + start, target + start, count);
    for (int partial = 1; partial < partialCount; partial++) {
      MemoryOps.accumulate(
          reduction, partialsAddress + partial * stride + start, target + start, count);
    }
  }
}

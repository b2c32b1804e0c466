package rectiflow.core.backend.cpu.fused;

import java.util.List;
import rectiflow.core.backend.cpu.runtime.EvenPartition;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.View;

/**
 * Partitions a fused step's blocks into tasks. Examples with separate reduction results form
 * groups, and a large group is split into parts that each reduce into a partial result. The split
 * depends only on the group size, so sums are bitwise independent of the batch size and the thread
 * count.
 *
 * @param groupCount the size of the domain's first axis, or 1 if that axis is reduced
 * @param parts one group's blocks
 * @param tasks all parts of all groups
 */
record ReductionPartition(int groupCount, EvenPartition parts, EvenPartition tasks) {
  private static final int FLOATS_PER_TASK = 8192;
  private static final int FLOATS_PER_PART = 16_384;
  private static final int MAX_PART_COUNT = 128;

  /** A part reads at least this many floats for each one of its results. */
  private static final int MIN_REDUCTION_RATIO = 8;

  /** Takes the views of the step's reductions. */
  static ReductionPartition of(
      Shape domain, int blockCount, List<View> results, long resultSize, int targetTaskCount) {
    int tasks = Math.min(targetTaskCount, domain.size() / FLOATS_PER_TASK);
    if (results.isEmpty()) {
      EvenPartition parts = EvenPartition.ofMaxCount(blockCount, tasks);
      return new ReductionPartition(
          1, parts, new EvenPartition(parts.partCount(), parts.partCount()));
    }
    int groupCount =
        domain.rank() > 2 && results.stream().allMatch(ReductionPartition::isDisjointAlongFirstAxis)
            ? domain.dim(0)
            : 1;
    long floatsPerPart = Math.max(FLOATS_PER_PART, MIN_REDUCTION_RATIO * resultSize / groupCount);
    EvenPartition parts =
        EvenPartition.ofMaxCount(
            blockCount / groupCount,
            Math.min(MAX_PART_COUNT, domain.size() / groupCount / floatsPerPart));
    return new ReductionPartition(
        groupCount, parts, EvenPartition.ofMaxCount(groupCount * parts.partCount(), tasks));
  }

  /** Whether each index of the first axis maps to a disjoint range of the buffer. */
  private static boolean isDisjointAlongFirstAxis(View view) {
    return view.stride(0) > view.position(view.shape().dropBatchAxis().size() - 1);
  }
}

package rectiflow.core.backend.cpu.conv;

import static rectiflow.core.backend.cpu.gemm.GemmMicroKernels.TILE_WIDTH;
import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import java.util.List;
import rectiflow.core.backend.cpu.gemm.Gemm;
import rectiflow.core.backend.cpu.runtime.AlignedPartition;
import rectiflow.core.backend.cpu.runtime.Job;
import rectiflow.core.backend.cpu.runtime.ReducePartialsJob;
import rectiflow.core.backend.cpu.runtime.Workspace;
import rectiflow.core.backend.cpu.simd.MemoryOps;
import rectiflow.core.backend.cpu.simd.Simd;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.ElementwiseOp;

/**
 * Weight gradient = transposed im2col(input) x output gradient. A task covers one block of the
 * weight and one split of the output pixels; the splits are reduced afterwards.
 */
public final class ConvBackwardWeightsJob implements Job {
  private static final int MAX_DEPTH = 128;
  private static final int MIN_ROWS = 48;
  private static final int MAX_ROWS = 192;
  private static final int MAX_COLUMNS = 256;

  private final ConvDescriptor descriptor;
  private final Im2Col im2col;
  private final AlignedPartition rows;
  private final AlignedPartition columns;
  private final AlignedPartition splits;
  private final int depth;
  private final int outputChannels;
  private final int patchStride;
  private final int sumStride;
  private final int sumSize;
  private final long sums;
  private final Gemm gemm;

  /**
   * With one split, a task accumulates in scratch memory and then writes its block of the weight.
   */
  private final boolean isSinglePass;

  public static List<Job> createJobs(ConvDescriptor descriptor, Workspace workspace) {
    ConvBackwardWeightsJob job = new ConvBackwardWeightsJob(descriptor, workspace);
    return job.isSinglePass
        ? List.of(job)
        : List.of(
            job,
            new ReducePartialsJob(
                ElementwiseOp.ADD,
                job.sums,
                job.sumSize,
                job.splits.count(),
                job.sums,
                job.sumSize),
            descriptor.createWeightUnpackJob(job.sums, job.sumStride));
  }

  private ConvBackwardWeightsJob(ConvDescriptor descriptor, Workspace workspace) {
    this.descriptor = descriptor;
    Convolution convolution = descriptor.convolution();
    im2col = new Im2Col(descriptor);
    outputChannels = convolution.outputChannels();
    columns = AlignedPartition.ofMaxSize(outputChannels, MAX_COLUMNS, TILE_WIDTH);
    // With too few pixels to split, the rows are partitioned more finely to occupy all threads.
    int otherParts = columns.count() * Math.ceilDiv(convolution.countPositions(), MAX_DEPTH);
    int rowsPerPart =
        Math.clamp(
            Math.ceilDiv(
                convolution.patchSize(), Math.ceilDiv(workspace.threadCount(), otherParts)),
            MIN_ROWS,
            MAX_ROWS);
    rows =
        AlignedPartition.ofMaxCount(
            convolution.patchSize(),
            workspace.roundUpToThreadCount(Math.ceilDiv(convolution.patchSize(), rowsPerPart)),
            LANES);
    depth = AlignedPartition.ofMaxSize(convolution.countPositions(), MAX_DEPTH, 1).size();
    splits =
        AlignedPartition.ofMaxCount(
            convolution.countPositions(),
            Math.ceilDiv(workspace.targetTaskCount(), countBlocks()),
            depth);
    patchStride =
        im2col.isIdentity() ? convolution.inputChannels() : Im2Col.computeBlockStride(rows.size());
    isSinglePass = splits.count() == 1 && descriptor.isWeightRowMajor();
    sumStride =
        isSinglePass ? Simd.computeRowStride(columns.size()) : Simd.roundUp(outputChannels, LANES);
    sumSize = Math.multiplyExact(convolution.patchSize(), sumStride);
    sums = workspace.allocateShared(isSinglePass ? 0 : (long) splits.count() * sumSize);
    gemm = new Gemm(1, patchStride, outputChannels, sumStride);
  }

  private int countBlocks() {
    return rows.count() * columns.count();
  }

  @Override
  public int taskCount() {
    return splits.count() * countBlocks();
  }

  @Override
  public long scratchSize() {
    return (long) rows.size() * sumStride + (im2col.isIdentity() ? 0 : (long) depth * patchStride);
  }

  @Override
  public void run(int task, long scratch) {
    int split = task / countBlocks();
    int row = rows.start(task % rows.count());
    int height = rows.size(task % rows.count());
    int column = columns.start(task % countBlocks() / rows.count());
    int width = columns.size(task % countBlocks() / rows.count());
    long sum =
        isSinglePass ? scratch : sums + (long) split * sumSize + (long) row * sumStride + column;
    for (int position = splits.start(split); position < splits.end(split); position += depth) {
      int count = Math.min(depth, splits.end(split) - position);
      long patchBlock = scratch + (long) rows.size() * sumStride;
      if (im2col.isIdentity()) {
        patchBlock = descriptor.input() + (long) position * patchStride + row;
      } else {
        im2col.gather(position, count, row, row + height, patchBlock, patchStride);
      }
      gemm.multiply(
          patchBlock,
          descriptor.output() + (long) position * outputChannels + column,
          sum,
          height,
          count,
          width,
          position > splits.start(split));
    }
    if (isSinglePass) {
      MemoryOps.copyRows(
          sum,
          sumStride,
          descriptor.weight() + (long) row * outputChannels + column,
          outputChannels,
          height,
          width);
    }
  }
}

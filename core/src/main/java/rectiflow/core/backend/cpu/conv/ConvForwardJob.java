package rectiflow.core.backend.cpu.conv;

import static rectiflow.core.backend.cpu.gemm.GemmMicroKernels.TILE_HEIGHT;
import static rectiflow.core.backend.cpu.gemm.GemmMicroKernels.TILE_WIDTH;
import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import java.util.List;
import java.util.stream.Stream;
import rectiflow.core.backend.cpu.gemm.Gemm;
import rectiflow.core.backend.cpu.gemm.MatrixLayout;
import rectiflow.core.backend.cpu.runtime.AlignedPartition;
import rectiflow.core.backend.cpu.runtime.Job;
import rectiflow.core.backend.cpu.runtime.Workspace;
import rectiflow.core.backend.cpu.simd.MemoryOps;
import rectiflow.core.backend.cpu.simd.Simd;
import rectiflow.core.graph.Convolution;

/**
 * Output = im2col(input) x weight. A task covers a range of output pixels and, if there are few, a
 * range of output channels.
 */
public final class ConvForwardJob implements Job {
  private static final int MIN_ROWS = 24;
  private static final int MAX_ROWS = 132;
  private static final int MAX_COLUMNS = 256;

  private final ConvDescriptor descriptor;
  private final Im2Col im2col;
  private final AlignedPartition rows;
  private final AlignedPartition depth;
  private final AlignedPartition columns;
  private final int outputChannels;
  private final int patchStride;
  private final int sumStride;
  private final PackedWeights weights;
  private final Gemm gemm;

  /**
   * Rows that are not a multiple of the vector width are accumulated in scratch memory, and then
   * copied.
   */
  private final boolean writesInPlace;

  public static List<Job> createJobs(ConvDescriptor descriptor, Workspace workspace) {
    ConvForwardJob job = new ConvForwardJob(descriptor, workspace);
    return Stream.concat(job.weights.packingJobs.stream(), Stream.of(job)).toList();
  }

  private ConvForwardJob(ConvDescriptor descriptor, Workspace workspace) {
    this.descriptor = descriptor;
    Convolution convolution = descriptor.convolution();
    im2col = new Im2Col(descriptor);
    outputChannels = convolution.outputChannels();
    // A wide weight is partitioned by column, so that each element is fetched less often.
    int columnParts =
        Math.max(
            Math.ceilDiv(outputChannels, MAX_COLUMNS),
            Math.ceilDiv(
                workspace.threadCount(), Math.ceilDiv(convolution.countPositions(), MIN_ROWS)));
    columns =
        AlignedPartition.ofMaxCount(
            outputChannels, workspace.roundUpToThreadCount(columnParts), TILE_WIDTH);
    int rowParts = Math.ceilDiv(workspace.threadCount(), columns.count());
    rows =
        AlignedPartition.ofMaxCount(
            convolution.countPositions(),
            Simd.roundUp(Math.ceilDiv(convolution.countPositions(), MAX_ROWS), rowParts),
            TILE_HEIGHT);
    depth = Gemm.partitionDepth(convolution.patchSize());

    writesInPlace = outputChannels % LANES == 0;
    patchStride =
        im2col.isIdentity() ? convolution.inputChannels() : Im2Col.computeBlockStride(depth.size());
    sumStride = writesInPlace ? outputChannels : Simd.computeRowStride(columns.size());
    weights = new PackedWeights(descriptor, workspace);
    gemm = new Gemm(patchStride, 1, weights.layout, MatrixLayout.rowMajor(sumStride));
  }

  @Override
  public int taskCount() {
    return rows.count() * columns.count();
  }

  @Override
  public long scratchSize() {
    return (long) rows.size() * (patchStride + sumStride);
  }

  @Override
  public void run(int task, long scratch) {
    int row = rows.start(task / columns.count());
    int height = rows.size(task / columns.count());
    int column = columns.start(task % columns.count());
    int width = columns.size(task % columns.count());
    long output = descriptor.output() + (long) row * outputChannels + column;
    long sums = writesInPlace ? output : scratch;
    for (int chunk = 0; chunk < depth.count(); chunk++) {
      int from = depth.start(chunk);
      long patchBlock = scratch + (long) rows.size() * sumStride;
      if (im2col.isIdentity()) {
        patchBlock = descriptor.input() + (long) row * patchStride + from;
      } else {
        im2col.gather(row, height, from, depth.end(chunk), patchBlock, patchStride);
      }
      gemm.multiply(
          patchBlock,
          weights.getAddress(from, column),
          sums,
          height,
          depth.size(chunk),
          width,
          chunk > 0);
    }
    if (!writesInPlace) {
      MemoryOps.copyRows(sums, sumStride, output, outputChannels, height, width);
    }
  }
}

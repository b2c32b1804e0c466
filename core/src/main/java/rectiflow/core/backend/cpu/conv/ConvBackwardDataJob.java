package rectiflow.core.backend.cpu.conv;

import static rectiflow.core.backend.cpu.gemm.GemmMicroKernels.TILE_WIDTH;

import java.util.List;
import java.util.stream.Stream;
import rectiflow.core.backend.cpu.gemm.Gemm;
import rectiflow.core.backend.cpu.runtime.AlignedPartition;
import rectiflow.core.backend.cpu.runtime.CopyJob;
import rectiflow.core.backend.cpu.runtime.Job;
import rectiflow.core.backend.cpu.runtime.Workspace;
import rectiflow.core.backend.cpu.simd.MemoryOps;
import rectiflow.core.backend.cpu.simd.Simd;
import rectiflow.core.graph.Convolution;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.View;

/**
 * Input gradient = col2im(output gradient x transposed weight). A task owns a range of input lines,
 * and computes every patch that overlaps them.
 */
public final class ConvBackwardDataJob implements Job {
  private static final int MAX_ROWS = 48;
  private static final int MAX_COLUMNS = 256;

  private final ConvDescriptor descriptor;
  private final Im2Col im2col;
  private final AlignedPartition lines;
  private final AlignedPartition columns;
  private final int lineSize;
  private final int outputChannels;
  private final int patchStride;
  private final int weightStride;
  private final long weightAddress;
  private final Gemm gemm;

  public static List<Job> createJobs(ConvDescriptor descriptor, Workspace workspace) {
    ConvBackwardDataJob job = new ConvBackwardDataJob(descriptor, workspace);
    Shape shape = descriptor.weightView().shape();
    View transposed =
        View.of(Shape.of(job.outputChannels, job.weightStride))
            .slice(1, 0, descriptor.convolution().patchSize())
            .split(1, shape.dim(1));
    Job packing =
        new CopyJob(
            descriptor.weight(),
            descriptor.weightView().permute(2, 0, 1),
            job.weightAddress,
            transposed);
    return Stream.concat(
            workspace.hoistIfPersistent(job.weightAddress, List.of(packing)).stream(),
            Stream.of(job))
        .toList();
  }

  private ConvBackwardDataJob(ConvDescriptor descriptor, Workspace workspace) {
    this.descriptor = descriptor;
    Convolution convolution = descriptor.convolution();
    Shape input = convolution.input();
    im2col = new Im2Col(descriptor);
    outputChannels = convolution.outputChannels();
    lineSize = input.dim(2) * input.dim(3);
    // Patches on the boundary between two tasks are computed twice, so whole images are preferred.
    int imagesPerTask =
        Math.min(
            Math.ceilDiv(MAX_ROWS * input.dim(0), convolution.countPositions()),
            input.dim(0) / workspace.threadCount());
    int lineCount = input.dim(0) * input.dim(1);
    lines =
        imagesPerTask > 0
            ? new AlignedPartition(lineCount, imagesPerTask * input.dim(1))
            : AlignedPartition.ofMaxCount(
                lineCount, workspace.threadCount(), convolution.vertical().stride());
    columns = AlignedPartition.ofMaxSize(convolution.patchSize(), MAX_COLUMNS, TILE_WIDTH);
    patchStride = Simd.computeRowStride(columns.size());
    weightStride = Simd.computeRowStride(convolution.patchSize());
    weightAddress =
        workspace.allocatePacked(descriptor.weight(), (long) outputChannels * weightStride);
    gemm = new Gemm(outputChannels, 1, weightStride, patchStride);
  }

  @Override
  public int taskCount() {
    return lines.count();
  }

  @Override
  public long scratchSize() {
    return (long) MAX_ROWS * patchStride;
  }

  @Override
  public void run(int task, long scratch) {
    int firstLine = lines.start(task);
    int endLine = lines.end(task);
    MemoryOps.fill(
        descriptor.input() + (long) firstLine * lineSize, lines.size(task) * lineSize, 0);
    int endRow = im2col.findEndOverlappingRow(endLine - 1);
    for (int chunk = 0; chunk < columns.count(); chunk++) {
      int from = columns.start(chunk);

      for (int row = im2col.findFirstOverlappingRow(firstLine); row < endRow; row += MAX_ROWS) {
        int height = Math.min(MAX_ROWS, endRow - row);
        gemm.multiply(
            descriptor.output() + (long) row * outputChannels,
            weightAddress + from,
            scratch,
            height,
            outputChannels,
            columns.size(chunk),
            false);
        im2col.scatter(
            row, height, from, columns.end(chunk), scratch, patchStride, firstLine, endLine);
      }
    }
  }
}

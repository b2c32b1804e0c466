package rectiflow.core.backend.cpu.conv;

import static rectiflow.core.backend.cpu.gemm.GemmMicroKernels.TILE_HEIGHT;

import rectiflow.core.backend.cpu.gemm.Gemm;
import rectiflow.core.backend.cpu.runtime.AlignedPartition;
import rectiflow.core.backend.cpu.runtime.EvenPartition;
import rectiflow.core.backend.cpu.runtime.Job;
import rectiflow.core.backend.cpu.runtime.Workspace;
import rectiflow.core.backend.cpu.simd.MemoryOps;
import rectiflow.core.backend.cpu.simd.Simd;
import rectiflow.core.backend.cpu.simd.TransposeKernel;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.Convolution.Operand;

/**
 * A batch of independent GEMMs, as in attention. Each result is partitioned into cache-sized row
 * blocks, and a task covers consecutive blocks.
 */
public final class BatchedGemmJob implements Job {
  private static final int MAX_ROWS = 96;

  private final ConvDescriptor descriptor;
  private final int channels;
  private final int outputChannels;
  private final int positions;
  private final int columns;
  private final int stride;
  private final int patchStride;
  private final AlignedPartition rows;
  private final AlignedPartition depth;
  private final EvenPartition blocks;
  private final Gemm gemm;

  public BatchedGemmJob(ConvDescriptor descriptor, Workspace workspace) {
    this.descriptor = descriptor;
    Convolution convolution = descriptor.convolution();
    int batchSize = convolution.weightCount();
    channels = convolution.inputChannels();
    outputChannels = convolution.outputChannels();
    positions = convolution.countPositions() / batchSize;
    Operand result = descriptor.result();
    int length =
        switch (result) {
          case OUTPUT -> channels;
          case INPUT -> outputChannels;
          case WEIGHT -> positions;
        };
    depth = Gemm.partitionDepth(length);
    columns = result == Operand.INPUT ? channels : outputChannels;
    stride = Simd.computeRowStride(columns);
    int height = result == Operand.WEIGHT ? channels : positions;
    rows =
        AlignedPartition.ofMaxCount(
            height,
            Math.max(
                Math.ceilDiv(height, MAX_ROWS), Math.ceilDiv(workspace.threadCount(), batchSize)),
            TILE_HEIGHT);
    blocks =
        EvenPartition.ofMaxCount(
            batchSize * rows.count(),
            workspace.roundUpToThreadCount(Math.max(workspace.threadCount(), batchSize)));
    patchStride = Simd.computeRowStride(rows.size());
    gemm =
        switch (result) {
          case OUTPUT -> new Gemm(channels, 1, outputChannels, stride);
          case INPUT -> new Gemm(outputChannels, 1, stride, stride);
          case WEIGHT -> new Gemm(1, patchStride, outputChannels, stride);
        };
  }

  @Override
  public int taskCount() {
    return blocks.partCount();
  }

  /** A block of accumulators, followed by a copy of one operand. */
  @Override
  public long scratchSize() {
    return (long) rows.size() * stride
        + switch (descriptor.result()) {
          case OUTPUT -> 0;
          case INPUT -> (long) outputChannels * stride + TransposeKernel.SCRATCH_SIZE;
          case WEIGHT -> (long) depth.size() * patchStride;
        };
  }

  @Override
  public void run(int task, long sums) {
    long operandCopy = sums + (long) rows.size() * stride;
    for (int block = blocks.start(task); block < blocks.end(task); block++) {
      long batchIndex = block / rows.count();
      long row = rows.start(block % rows.count());
      int height = rows.size(block % rows.count());
      long input = descriptor.input() + batchIndex * positions * channels;
      long weight = descriptor.weight() + batchIndex * channels * outputChannels;
      long output = descriptor.output() + batchIndex * positions * outputChannels;
      long result =
          switch (descriptor.result()) {
            case OUTPUT -> {
              multiply(input + row * channels, weight, outputChannels, sums, height);
              yield output;
            }
            case INPUT -> {
              if (row == 0 || block == blocks.start(task)) {
                long transposeScratch = operandCopy + (long) outputChannels * stride;
                TransposeKernel.copy(
                    weight,
                    outputChannels,
                    operandCopy,
                    stride,
                    channels,
                    outputChannels,
                    transposeScratch);
              }
              multiply(output + row * outputChannels, operandCopy, stride, sums, height);
              yield input;
            }
            case WEIGHT -> {
              multiplyTransposed(input + row, output, sums, height, operandCopy);
              yield weight;
            }
          };
      MemoryOps.copyRows(sums, stride, result + row * columns, columns, height, columns);
    }
  }

  private void multiply(long left, long right, long rightStride, long sums, int height) {
    for (int chunk = 0; chunk < depth.count(); chunk++) {
      int from = depth.start(chunk);
      addChunk(chunk, left + from, right + from * rightStride, sums, height);
    }
  }

  /** Packs the input's columns first, since their stride may cause cache set conflicts. */
  private void multiplyTransposed(long input, long output, long sums, int height, long patchBlock) {
    for (int chunk = 0; chunk < depth.count(); chunk++) {
      long from = depth.start(chunk);
      MemoryOps.copyRows(
          input + from * channels, channels, patchBlock, patchStride, depth.size(chunk), height);
      addChunk(chunk, patchBlock, output + from * outputChannels, sums, height);
    }
  }

  private void addChunk(int chunk, long left, long right, long sums, int height) {
    gemm.multiply(left, right, sums, height, depth.size(chunk), columns, chunk > 0);
  }
}

package rectiflow.core.backend.cpu.winograd;

import static rectiflow.core.backend.cpu.gemm.GemmMicroKernels.TILE_HEIGHT;

import java.util.ArrayList;
import java.util.List;
import rectiflow.core.backend.cpu.conv.ConvDescriptor;
import rectiflow.core.backend.cpu.gemm.Gemm;
import rectiflow.core.backend.cpu.gemm.MatrixLayout;
import rectiflow.core.backend.cpu.runtime.AlignedPartition;
import rectiflow.core.backend.cpu.runtime.Job;
import rectiflow.core.backend.cpu.runtime.Workspace;
import rectiflow.core.backend.cpu.simd.Simd;

/**
 * The forward or backward-data pass: transforms the source tiles, multiplies each plane by the
 * weight's, and applies the output transform.
 */
public final class WinogradConv {
  /** The planes of this many tiles fit the cache, unless their cells are large. */
  private static final int DEFAULT_TILE_COUNT = 24;

  private final WinogradPlan plan;
  private final WinogradTileTransform source;
  private final WinogradTileTransform target;
  private final int depth;
  private final WinogradWeights weights;
  private final Gemm gemm;

  /** The stride between planes, in floats. */
  private final int planeStride;

  /**
   * The offset of the source planes from the target planes, in planes. Run in order, each GEMM
   * overwrites the plane that the previous one read, which is still cached.
   */
  private final int sourcePlaneOffset;

  private final AlignedPartition chunks;

  /**
   * With few tiles, tasks are partitioned by plane, which occupies all threads and has each read
   * only a part of the weight.
   */
  private final boolean isPartitionedByPlane;

  public WinogradConv(WinogradPlan plan, Workspace workspace) {
    this.plan = plan;
    source =
        new WinogradTileTransform(
            plan.source(), plan.grid(), plan.matrices().createInputTransform(), true, workspace);
    target =
        new WinogradTileTransform(
            plan.target(),
            plan.grid(),
            plan.matrices().createOutputTransform().transpose(),
            false,
            workspace);
    depth = plan.source().cellSize();
    weights = new WinogradWeights(plan);
    gemm = new Gemm(source.rowStride, 1, weights.layout, MatrixLayout.rowMajor(target.rowStride));
    isPartitionedByPlane =
        workspace.threadCount() > 1
            && plan.tileCount() < workspace.threadCount() * Math.min(DEFAULT_TILE_COUNT, depth / 4);
    // Every chunk fetches the whole weight, so a large weight is amortized over more tiles.
    int outputChannels = plan.target().cellSize();
    int maxTileCount =
        Math.max(
            DEFAULT_TILE_COUNT, (int) (0.75 * depth * outputChannels / (depth + outputChannels)));
    chunks =
        isPartitionedByPlane
            ? AlignedPartition.ofMaxCount(plan.tileCount(), workspace.threadCount(), 1)
            : AlignedPartition.ofMaxCount(
                plan.tileCount(),
                Simd.roundUp(Math.ceilDiv(plan.tileCount(), maxTileCount), workspace.threadCount()),
                TILE_HEIGHT);
    int tilesPerPlane = isPartitionedByPlane ? plan.tileCount() : chunks.size();
    planeStride =
        Simd.computeRowStride(tilesPerPlane * Math.max(source.rowStride, target.rowStride));
    sourcePlaneOffset = isPartitionedByPlane ? plan.planeCount() : 1;
  }

  public List<Job> createJobs(ConvDescriptor descriptor, Workspace workspace) {
    long weightSize = weights.size();
    long planesSize = (long) (plan.planeCount() + sourcePlaneOffset) * planeStride;
    long lineBufferSize = Math.max(source.scratchSize(), target.scratchSize());
    long packed =
        workspace.allocateShared(
            weights.packedSize() + (isPartitionedByPlane ? planesSize : 0) + weightSize);
    long planes = packed + weights.packedSize();
    long weight =
        workspace
            .allocatePersistent(descriptor.weight(), weightSize)
            .orElse(planes + (isPartitionedByPlane ? planesSize : 0));
    List<Job> jobs =
        new ArrayList<>(
            workspace.hoistIfPersistent(
                weight, weights.createTransformJobs(descriptor.weight(), packed, weight)));
    if (isPartitionedByPlane) {
      jobs.add(
          Job.of(
              chunks.count(),
              lineBufferSize,
              (chunk, scratch) -> transformInput(chunk, chunks.start(chunk), planes, scratch)));
      jobs.add(
          Job.of(
              plan.planeCount(),
              0,
              (plane, _) -> multiply(plane, plan.tileCount(), planes, weight)));
      jobs.add(
          Job.of(
              chunks.count(),
              lineBufferSize,
              (chunk, scratch) -> transformOutput(chunk, chunks.start(chunk), planes, scratch)));
    } else {
      jobs.add(
          Job.of(
              chunks.count(),
              lineBufferSize + planesSize,
              (chunk, scratch) -> {
                transformInput(chunk, 0, scratch + lineBufferSize, scratch);
                for (int plane = 0; plane < plan.planeCount(); plane++) {
                  multiply(plane, chunks.size(chunk), scratch + lineBufferSize, weight);
                }
                transformOutput(chunk, 0, scratch + lineBufferSize, scratch);
              }));
    }
    return jobs;
  }

  private void transformInput(int chunk, long row, long planes, long scratch) {
    source.transform(
        chunks.start(chunk),
        chunks.size(chunk),
        getSourceAddress(planes) + row * source.rowStride,
        planeStride,
        scratch);
  }

  private void multiply(long plane, int tileCount, long planes, long weight) {
    gemm.multiply(
        getSourceAddress(planes) + plane * planeStride,
        weight + plane * weights.stride,
        planes + plane * planeStride,
        tileCount,
        depth,
        plan.target().cellSize(),
        false);
  }

  private void transformOutput(int chunk, long row, long planes, long scratch) {
    target.transform(
        chunks.start(chunk),
        chunks.size(chunk),
        planes + row * target.rowStride,
        planeStride,
        scratch);
  }

  private long getSourceAddress(long planes) {
    return planes + (long) sourcePlaneOffset * planeStride;
  }
}

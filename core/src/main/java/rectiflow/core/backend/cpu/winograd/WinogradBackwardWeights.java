package rectiflow.core.backend.cpu.winograd;

import java.util.ArrayList;
import java.util.List;
import rectiflow.core.backend.cpu.conv.ConvDescriptor;
import rectiflow.core.backend.cpu.gemm.Gemm;
import rectiflow.core.backend.cpu.gemm.MatrixLayout;
import rectiflow.core.backend.cpu.runtime.AlignedPartition;
import rectiflow.core.backend.cpu.runtime.Job;
import rectiflow.core.backend.cpu.runtime.ReducePartialsJob;
import rectiflow.core.backend.cpu.runtime.Workspace;
import rectiflow.core.backend.cpu.simd.Simd;
import rectiflow.core.graph.ElementwiseOp;

/**
 * The weight gradient, dg = G' [(A dy) * (B' d)] in the notation of {@link WinogradMatrices}: for
 * each plane, the transposed input tiles times the output gradient tiles, summed over all tiles and
 * transformed back.
 */
public final class WinogradBackwardWeights {
  private static final int MAX_TILE_COUNT = 48;

  private final WinogradPlan plan;
  private final WinogradTileTransform inputTransform;
  private final WinogradTileTransform outputTransform;
  private final WinogradWeights gradient;
  private final int inputPlaneStride;
  private final int outputPlaneStride;
  private final AlignedPartition splits;
  private final Gemm gemm;

  /**
   * Tasks are partitioned by plane if per-thread partial sums would be larger than all the tiles.
   */
  private final boolean isPartitionedByPlane;

  public WinogradBackwardWeights(WinogradPlan plan, Workspace workspace) {
    this.plan = plan;
    inputTransform =
        new WinogradTileTransform(
            plan.source(), plan.grid(), plan.matrices().createInputTransform(), true, workspace);
    outputTransform =
        new WinogradTileTransform(
            plan.target(), plan.grid(), plan.matrices().createOutputTransform(), true, workspace);
    gradient = new WinogradWeights(plan);
    gemm =
        new Gemm(
            1,
            inputTransform.rowStride,
            MatrixLayout.rowMajor(outputTransform.rowStride),
            gradient.layout);
    isPartitionedByPlane =
        (long) plan.tileCount() * (inputTransform.rowStride + outputTransform.rowStride)
            < 2L * workspace.threadCount() * gradient.stride;
    splits = AlignedPartition.ofMaxCount(plan.tileCount(), workspace.threadCount(), 1);
    int tilesPerPlane = isPartitionedByPlane ? plan.tileCount() : MAX_TILE_COUNT;
    inputPlaneStride = Simd.computeRowStride(tilesPerPlane * inputTransform.rowStride);
    outputPlaneStride = Simd.computeRowStride(tilesPerPlane * outputTransform.rowStride);
  }

  public List<Job> createJobs(ConvDescriptor descriptor, Workspace workspace) {
    int sumSize = Math.toIntExact(gradient.size());
    long planesSize = (long) plan.planeCount() * (inputPlaneStride + outputPlaneStride);
    long lineBufferSize = Math.max(inputTransform.scratchSize(), outputTransform.scratchSize());
    long packed =
        workspace.allocateShared(
            gradient.packedSize()
                + (isPartitionedByPlane ? sumSize + planesSize : (long) splits.count() * sumSize));
    long sums = packed + gradient.packedSize();
    List<Job> jobs = new ArrayList<>();
    if (isPartitionedByPlane) {
      jobs.add(
          Job.of(
              splits.count(),
              lineBufferSize,
              (split, scratch) ->
                  transformTiles(
                      splits.start(split),
                      splits.size(split),
                      splits.start(split),
                      sums + sumSize,
                      scratch)));
      jobs.add(
          Job.of(
              plan.planeCount(),
              0,
              (plane, _) -> multiply(plane, plan.tileCount(), sums + sumSize, sums, false)));
    } else {
      jobs.add(
          Job.of(
              splits.count(),
              lineBufferSize + planesSize,
              (split, scratch) -> {
                for (int first = splits.start(split);
                    first < splits.end(split);
                    first += MAX_TILE_COUNT) {
                  int count = Math.min(MAX_TILE_COUNT, splits.end(split) - first);
                  transformTiles(first, count, 0, scratch + lineBufferSize, scratch);
                  for (int plane = 0; plane < plan.planeCount(); plane++) {
                    multiply(
                        plane,
                        count,
                        scratch + lineBufferSize,
                        sums + (long) split * sumSize,
                        first > splits.start(split));
                  }
                }
              }));
      jobs.add(
          new ReducePartialsJob(ElementwiseOp.ADD, sums, sumSize, splits.count(), sums, sumSize));
    }
    jobs.addAll(gradient.createGradientTransformJobs(sums, packed, descriptor.weight()));
    return jobs;
  }

  private void transformTiles(int first, int count, long row, long planes, long scratch) {
    inputTransform.transform(
        first, count, planes + row * inputTransform.rowStride, inputPlaneStride, scratch);
    outputTransform.transform(
        first,
        count,
        getOutputAddress(planes) + row * outputTransform.rowStride,
        outputPlaneStride,
        scratch);
  }

  private void multiply(long plane, int tileCount, long planes, long sums, boolean accumulate) {
    gemm.multiply(
        planes + plane * inputPlaneStride,
        getOutputAddress(planes) + plane * outputPlaneStride,
        sums + plane * gradient.stride,
        plan.source().cellSize(),
        tileCount,
        plan.target().cellSize(),
        accumulate);
  }

  private long getOutputAddress(long planes) {
    return planes + (long) plan.planeCount() * inputPlaneStride;
  }
}

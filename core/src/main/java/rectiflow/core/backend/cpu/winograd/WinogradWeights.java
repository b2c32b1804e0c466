package rectiflow.core.backend.cpu.winograd;

import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.math3.linear.RealMatrix;
import rectiflow.core.backend.cpu.gemm.MatrixLayout;
import rectiflow.core.backend.cpu.runtime.CopyJob;
import rectiflow.core.backend.cpu.runtime.Job;
import rectiflow.core.backend.cpu.simd.Simd;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.View;

/**
 * A weight transformed to G g G', in the notation of {@link WinogradMatrices}. Each plane is a
 * matrix with a row for each value of a source cell. The intermediate packed form has one such
 * matrix for each tap.
 */
final class WinogradWeights {
  private static final Map<WinogradMatrices, Long> TRANSFORMS = new ConcurrentHashMap<>();

  /** The layout of one plane. */
  final MatrixLayout layout;

  /** The stride between planes. */
  final int stride;

  private final WinogradPlan plan;
  private final int tapCount;
  private final int rowCount;
  private final int columnCount;
  private final int packedRowStride;

  WinogradWeights(WinogradPlan plan) {
    this.plan = plan;
    tapCount = plan.matrices().tapCount() * plan.matrices().tapCount();
    rowCount = plan.source().cellSize();
    columnCount = plan.target().cellSize();
    packedRowStride = plan.target().paddedCellSize();
    layout = MatrixLayout.packed(rowCount, columnCount);
    stride =
        Simd.computeRowStride(
            Math.toIntExact(MatrixLayout.computePackedSize(rowCount, columnCount)));
  }

  long size() {
    return (long) plan.planeCount() * stride;
  }

  long packedSize() {
    return (long) tapCount * rowCount * packedRowStride;
  }

  /**
   * The jobs that transform {@code weights} into {@code planes}, with {@code packed} as temporary
   * memory.
   */
  List<Job> createTransformJobs(long weights, long packed, long planes) {
    return List.of(
        new CopyJob(weights, plan.weightView(), packed, createPackedView()),
        new WeightTransformJob(
            getMatrixAddress(),
            false,
            createPackedBatch(packed),
            createPlaneBatch(planes),
            rowCount,
            columnCount));
  }

  /** The jobs that apply the transposed transform to a gradient, with G' along both axes. */
  List<Job> createGradientTransformJobs(long planes, long packed, long weights) {
    return List.of(
        new WeightTransformJob(
            getMatrixAddress(),
            true,
            createPlaneBatch(planes),
            createPackedBatch(packed),
            rowCount,
            columnCount),
        new CopyJob(packed, createPackedView(), weights, plan.weightView()));
  }

  private WeightTransformJob.MatrixBatch createPlaneBatch(long address) {
    return new WeightTransformJob.MatrixBatch(address, plan.planeCount(), stride, layout);
  }

  private WeightTransformJob.MatrixBatch createPackedBatch(long address) {
    return new WeightTransformJob.MatrixBatch(
        address, tapCount, rowCount * packedRowStride, MatrixLayout.rowMajor(packedRowStride));
  }

  /** The address of the planes x taps matrix that applies G along both axes of a weight. */
  private long getMatrixAddress() {
    return TRANSFORMS.computeIfAbsent(plan.matrices(), this::storeMatrix);
  }

  private long storeMatrix(WinogradMatrices matrices) {
    RealMatrix line = matrices.createWeightTransform();
    float[] matrix = new float[plan.planeCount() * tapCount];
    for (int plane = 0; plane < plan.planeCount(); plane++) {
      for (int tap = 0; tap < tapCount; tap++) {
        double entry =
            line.getEntry(plane / matrices.pointCount(), tap / matrices.tapCount())
                * line.getEntry(plane % matrices.pointCount(), tap % matrices.tapCount());
        matrix[plane * tapCount + tap] = (float) entry;
      }
    }
    return Arena.global().allocateFrom(ValueLayout.JAVA_FLOAT, matrix).address() / Float.BYTES;
  }

  /** The weight's shape as a view of its packed matrices. */
  private View createPackedView() {
    Shape shape = plan.weightView().shape();
    View paddedWidth =
        View.of(Shape.of(shape.dim(0), shape.dim(1), rowCount, packedRowStride))
            .slice(3, 0, columnCount);
    // The input's cell spans two axes of the weight, whether it is the source or the target.
    return shape.dim(4) == columnCount && shape.dim(2) * shape.dim(3) == rowCount
        ? paddedWidth.split(2, shape.dim(3))
        : paddedWidth.split(3, shape.dim(4));
  }
}

package rectiflow.core.backend.cpu.winograd;

import java.util.Comparator;
import java.util.Optional;
import java.util.stream.IntStream;
import rectiflow.core.backend.cpu.conv.ConvDescriptor;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.Convolution.Operand;
import rectiflow.core.graph.KernelSpec;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.View;

/**
 * A convolution expressed as stride-1 filtering from a source to a target. For the input gradient,
 * the flipped weight filters the output gradient.
 *
 * @param weightView the weight as vertical taps x horizontal taps x the source's cell x the
 *     target's cell, where a cell of the input takes two axes
 */
public record WinogradPlan(
    WinogradMatrices matrices,
    WinogradTileTransform.PaddedTensor source,
    WinogradTileTransform.PaddedTensor target,
    WinogradTileTransform.Grid grid,
    View weightView) {
  /** With fewer channels, the transforms cost more than they save. */
  private static final int MIN_CHANNELS = 16;

  /** The cost of transforming one activation value, in multiplications. */
  private static final int TRANSFORM_COST = 12;

  /** The cost of transforming one weight value, in multiplications. */
  private static final int WEIGHT_TRANSFORM_COST = 16;

  /**
   * The relative extra cost of each point beyond six, for its longer transforms and lower
   * precision.
   */
  private static final double EXTRA_POINT_PENALTY = 0.06;

  /**
   * The cheapest plan, if it costs less than direct convolution.
   *
   * @param isTraining whether the program computes a weight gradient
   */
  public static Optional<WinogradPlan> of(ConvDescriptor descriptor, boolean isTraining) {
    Convolution convolution = descriptor.convolution();
    KernelSpec kernel = convolution.vertical();
    int tapCount = kernel.size() / kernel.stride();
    if (kernel.size() != convolution.horizontal().size()
        || kernel.stride() != convolution.horizontal().stride()
        || kernel.size() % kernel.stride() != 0
        || tapCount < 2
        || tapCount > 3
        || Math.min(convolution.inputChannels(), convolution.outputChannels()) < MIN_CHANNELS) {
      return Optional.empty();
    }
    double directCost = convolution.countMultiplications() / convolution.input().dim(0);
    // The batch amortizes the weight transform. Inference ignores the batch size, so that its
    // results are bitwise independent of it.
    double batchSize = isTraining ? convolution.input().dim(0) : Double.POSITIVE_INFINITY;
    // Rounding errors of the forward and backward-data passes would accumulate in the weight
    // gradients.
    int maxPointCount =
        WinogradMatrices.MAX_POINT_COUNT
            - (isTraining && descriptor.result() != Operand.WEIGHT ? 1 : 0);
    return IntStream.rangeClosed(tapCount + 3, maxPointCount)
        .mapToObj(pointCount -> of(descriptor, new WinogradMatrices(pointCount, tapCount)))
        .min(Comparator.comparingDouble(plan -> plan.estimateCost(batchSize)))
        .filter(plan -> plan.estimateCost(batchSize) < directCost);
  }

  private static WinogradPlan of(ConvDescriptor descriptor, WinogradMatrices matrices) {
    Convolution convolution = descriptor.convolution();
    int stride = convolution.vertical().stride();
    int top = convolution.vertical().padding();
    int left = convolution.horizontal().padding();
    int tapCount = matrices.tapCount();
    Shape output = convolution.shape(Operand.OUTPUT);
    View weight =
        View.of(
                Shape.of(
                    tapCount,
                    stride,
                    tapCount,
                    stride * convolution.inputChannels(),
                    convolution.outputChannels()))
            .permute(0, 2, 1, 3, 4);
    if (descriptor.result() == Operand.INPUT) {
      // Cells that are all padding are not computed.
      return of(
          matrices,
          new WinogradTileTransform.PaddedTensor(
              descriptor.output(),
              output,
              1,
              tapCount - 1 - top / stride,
              tapCount - 1 - left / stride),
          new WinogradTileTransform.PaddedTensor(
              descriptor.input(), convolution.input(), stride, top % stride, left % stride),
          weight.reverse(0).reverse(1).permute(0, 1, 4, 2, 3));
    }
    return of(
        matrices,
        new WinogradTileTransform.PaddedTensor(
            descriptor.input(), convolution.input(), stride, top, left),
        new WinogradTileTransform.PaddedTensor(descriptor.output(), output, 1, 0, 0),
        weight);
  }

  private static WinogradPlan of(
      WinogradMatrices matrices,
      WinogradTileTransform.PaddedTensor source,
      WinogradTileTransform.PaddedTensor target,
      View weight) {
    return new WinogradPlan(
        matrices,
        source,
        target,
        WinogradTileTransform.Grid.covering(target, matrices.outputCount()),
        weight);
  }

  private double estimateCost(double batchSize) {
    double weights = (double) source.cellSize() * target.cellSize();
    return (1 + EXTRA_POINT_PENALTY * (matrices.pointCount() - 6))
        * planeCount()
        * (grid.rowCount()
                * grid.columnCount()
                * (weights + TRANSFORM_COST * (source.cellSize() + target.cellSize()))
            + WEIGHT_TRANSFORM_COST * weights / batchSize);
  }

  int planeCount() {
    return matrices.pointCount() * matrices.pointCount();
  }

  int tileCount() {
    return source.shape().dim(0) * grid.rowCount() * grid.columnCount();
  }
}

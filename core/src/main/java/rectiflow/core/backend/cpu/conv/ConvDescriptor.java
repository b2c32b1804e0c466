package rectiflow.core.backend.cpu.conv;

import java.util.List;
import java.util.function.Function;
import rectiflow.core.backend.cpu.runtime.CopyJob;
import rectiflow.core.backend.cpu.runtime.Job;
import rectiflow.core.backend.cpu.runtime.Workspace;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.Convolution.Operand;
import rectiflow.core.graph.KernelSpec;
import rectiflow.core.plan.Step;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.View;

/**
 * A convolution with its three tensors in memory, one of which is to be computed.
 *
 * @param weightView the weight as taps x input channels x output channels
 */
public record ConvDescriptor(
    Convolution convolution,
    Operand result,
    long input,
    long weight,
    View weightView,
    long output) {
  public static ConvDescriptor of(Step.Convolve step, Workspace workspace) {
    Convolution convolution = flattenToGemm(step.op().convolution());
    Function<Operand, Long> address =
        step.op().result().createLookup(step.result(), step.reads()).andThen(workspace::getAddress);
    Shape weight =
        Shape.of(
            convolution.patchSize() / convolution.inputChannels(),
            convolution.inputChannels(),
            convolution.outputChannels());
    return new ConvDescriptor(
        convolution,
        step.op().result(),
        address.apply(Operand.INPUT),
        address.apply(Operand.WEIGHT),
        View.of(weight),
        address.apply(Operand.OUTPUT));
  }

  /** A kernel that covers the whole input is a plain GEMM. */
  private static Convolution flattenToGemm(Convolution convolution) {
    Shape input = convolution.input();

    boolean coversInput =
        convolution.vertical().padding() == 0
            && convolution.horizontal().padding() == 0
            && convolution.patchSize() == input.dropBatchAxis().size()
            && convolution.countPositions() == input.dim(0);
    return coversInput
        ? new Convolution(
            Shape.of(input.dim(0), 1, 1, convolution.patchSize()),
            convolution.outputChannels(),
            KernelSpec.POINT,
            KernelSpec.POINT,
            convolution.weightCount())
        : convolution;
  }

  /** Whether the weight is a row-major matrix of (taps x input channels) x output channels. */
  boolean isWeightRowMajor() {
    return weightView.position(0) == 0
        && View.simplify(List.of(weightView, View.of(weightView.shape())))
                .getFirst()
                .shape()
                .dim(-1)
            == weightView.shape().size();
  }

  public int tapCount() {
    return weightView.shape().dim(0);
  }

  public boolean hasUnitStride() {
    return convolution.vertical().stride() == 1 && convolution.horizontal().stride() == 1;
  }

  /**
   * The equivalent convolution with input and output swapped. At stride 1, the input gradient is
   * the convolution of the output gradient with the flipped weight.
   */
  public ConvDescriptor transpose() {
    Convolution transposed =
        new Convolution(
            convolution.shape(Operand.OUTPUT),
            convolution.inputChannels(),
            transposeKernel(convolution.vertical()),
            transposeKernel(convolution.horizontal()));
    Operand transposedResult =
        switch (result) {
          case INPUT -> Operand.OUTPUT;
          case WEIGHT -> Operand.WEIGHT;
          case OUTPUT -> Operand.INPUT;
        };
    return new ConvDescriptor(
        transposed,
        transposedResult,
        /* input= */ output,
        weight,
        weightView.reverse(0).permute(0, 2, 1),
        /* output= */ input);
  }

  private static KernelSpec transposeKernel(KernelSpec kernel) {
    return new KernelSpec(kernel.size(), 1, kernel.size() - 1 - kernel.padding());
  }

  /** The weight's shape as a view of a matrix with {@code rowStride}. */
  View createWeightMatrixView(int rowStride) {
    return View.of(weightView.shape().with(2, rowStride)).slice(2, 0, convolution.outputChannels());
  }

  Job createWeightUnpackJob(long matrix, int rowStride) {
    return new CopyJob(matrix, createWeightMatrixView(rowStride), weight, weightView);
  }
}

package rectiflow.nn.layer;

import java.util.function.UnaryOperator;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.KernelSpec;
import rectiflow.core.graph.LinearOps;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.nn.layer.Parameter.Initializer;

/**
 * Linear and convolution layers, with PyTorch's parameter names and file layouts. Each constant is
 * a weight initialization scheme. Images are batch x height x width x channels.
 */
public enum Layers {
  /** PyTorch's default: weights and biases uniform within 1 / sqrt(fan-in). */
  STANDARD,
  /** Xavier-uniform weights, and biases of 0.01. */
  XAVIER,
  /** All zeros, for the last layer of a residual branch or of a network. */
  ZERO;

  private static final int[] CONV_WEIGHT_FILE_ORDER = {3, 2, 0, 1};

  private static final Tensor UPSAMPLE_TAP_MATRIX =
      Tensor.generate(
          Shape.of(16, 9),
          i -> contributesTo(i / 9 / 4, i % 9 / 3) && contributesTo(i / 9 % 4, i % 3) ? 1 : 0);

  /** A fully connected layer on the last axis. */
  public Node linear(Scope scope, Node x, int outputChannels) {
    int inputChannels = x.shape().dim(-1);
    Node weight =
        scope.parameter(
            "weight",
            Shape.of(inputChannels, outputChannels),
            createWeightInitializer(inputChannels, outputChannels),
            1,
            0);
    return LinearOps.matmul(x, weight).plus(createBias(scope, inputChannels, outputChannels));
  }

  /** A convolution with a square kernel. */
  public Node conv(Scope scope, Node x, int outputChannels, KernelSpec kernel) {
    return conv(
        scope,
        x,
        outputChannels,
        kernel.size(),
        weight -> LinearOps.convolve(x, weight, kernel, kernel));
  }

  /**
   * A 3x3 convolution after 2x nearest-neighbor upsampling. Taps that read the same source pixel
   * are summed first, which gives a transposed convolution with 4 taps per output instead of 9.
   */
  public Node upsampleConv(Scope scope, Node x, int outputChannels) {
    int inputChannels = x.shape().dim(-1);
    KernelSpec upsampleKernel = new KernelSpec(4, 2, 1);
    return conv(
        scope,
        x,
        outputChannels,
        3,
        weight -> {
          Node taps =
              weight.permute(0, 1, 3, 2).reshape(Shape.of(9, outputChannels * inputChannels));
          Node mergedTaps = LinearOps.matmul(Node.constant(UPSAMPLE_TAP_MATRIX), taps);
          return LinearOps.convolveTransposed(
              x,
              mergedTaps.reshape(Shape.of(4, 4, outputChannels, inputChannels)),
              upsampleKernel,
              upsampleKernel);
        });
  }

  private Node conv(
      Scope scope, Node x, int outputChannels, int size, UnaryOperator<Node> convolve) {
    int inputChannels = x.shape().dim(-1);
    int taps = size * size;
    Node weight =
        scope.parameter(
            "weight",
            Shape.of(size, size, inputChannels, outputChannels),
            createWeightInitializer(taps * inputChannels, taps * outputChannels),
            CONV_WEIGHT_FILE_ORDER);
    return convolve.apply(weight).plus(createBias(scope, taps * inputChannels, outputChannels));
  }

  /** Along one axis, tap m of the transposed kernel is the sum of taps 2 - m and 3 - m. */
  private static boolean contributesTo(int transposedTap, int tap) {
    return transposedTap + tap == 2 || transposedTap + tap == 3;
  }

  /** A transposed convolution. As in PyTorch, its fan-in counts the outputs. */
  public Node convTransposed(
      Scope scope, Node x, int outputChannels, KernelSpec vertical, KernelSpec horizontal) {
    int inputChannels = x.shape().dim(-1);
    int taps = vertical.size() * horizontal.size();
    Shape shape = Shape.of(vertical.size(), horizontal.size(), outputChannels, inputChannels);
    Node weight =
        scope.parameter(
            "weight",
            shape,
            createWeightInitializer(taps * outputChannels, taps * inputChannels),
            CONV_WEIGHT_FILE_ORDER);
    return LinearOps.convolveTransposed(x, weight, vertical, horizontal)
        .plus(createBias(scope, taps * outputChannels, outputChannels));
  }

  /**
   * One-hot encodes batch x 1 labels as batch x {@code classCount}. The null class gives all zeros.
   */
  public static Node oneHot(Node label, int classCount) {
    return label.apply(
        ElementwiseOp.EQUAL, Node.constant(Tensor.generate(Shape.of(classCount), i -> i)));
  }

  /**
   * Looks up a learned vector for each of batch x 1 labels. The table is initialized with unit
   * variance.
   */
  public static Node embedding(Scope scope, Node label, int labelCount, int width) {
    return LinearOps.matmul(
        oneHot(label, labelCount),
        scope.parameter("weight", Shape.of(labelCount, width), new Initializer(0, Math.sqrt(3))));
  }

  private Initializer createWeightInitializer(int fanIn, int fanOut) {
    return switch (this) {
      case STANDARD -> new Initializer(0, Math.sqrt(1.0 / fanIn));
      case XAVIER -> new Initializer(0, Math.sqrt(6.0 / (fanIn + fanOut)));
      case ZERO -> Initializer.constant(0);
    };
  }

  private Node createBias(Scope scope, int fanIn, int outputChannels) {
    return scope.parameter(
        "bias",
        Shape.of(outputChannels),
        this == XAVIER
            ? Initializer.constant(0.01)
            : createWeightInitializer(fanIn, outputChannels));
  }
}

package rectiflow.nn.model;

import static rectiflow.nn.layer.Layers.STANDARD;
import static rectiflow.nn.layer.Layers.XAVIER;

import java.util.List;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.KernelSpec;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.layer.BatchNorm;
import rectiflow.nn.layer.Layers;
import rectiflow.nn.layer.Scope;

/**
 * A UNet with batch norm that halves the resolution twice. In the decoder, the class scales each
 * channel and the time shifts it.
 *
 * @param shape channels x height x width, with a height and width that 4 divides
 * @param classes the number of classes, or 0 to condition on time alone
 * @param width the channels at full resolution
 */
public record ClassicUNet(Shape shape, int classes, int width) implements Network {
  private static final KernelSpec SAME_3X3 = new KernelSpec(3, 1, 1);
  private static final KernelSpec DOWNSAMPLE_3X3 = new KernelSpec(3, 2, 1);
  private static final KernelSpec DOWNSAMPLE_1X1 = new KernelSpec(1, 2, 0);
  private static final KernelSpec UPSAMPLE_4X4 = new KernelSpec(4, 2, 1);

  /** Checks the sizes. */
  public ClassicUNet {
    if (shape.rank() != 3 || shape.dim(1) % 4 != 0 || shape.dim(2) % 4 != 0) {
      throw new InvalidInputException(
          "the classic UNet needs images whose height and width are multiples of 4, got %s; the mlp accepts any shape",
          shape);
    }
    if (classes < 0) {
      throw new InvalidInputException("classes must be >= 0, got %d", classes);
    }
    if (width < 1) {
      throw new InvalidInputException("width must be >= 1, got %d", width);
    }
  }

  @Override
  public Node velocity(Scope scope, Node x, Node time, Node label) {
    Node full = applyConvBlock(scope.in("stem"), x.permute(0, 2, 3, 1), width, SAME_3X3);
    Node half = downsample(scope.in("down1"), full, width);
    Node quarter = downsample(scope.in("down2"), half, 2 * width);
    Node h = poolAndExpand(scope.in("expand"), quarter);
    h =
        upsample(
            scope.in("up1"),
            concatChannels(modulate(scope.in("modulate1"), h, time, label), quarter));
    h =
        upsample(
            scope.in("up2"), concatChannels(modulate(scope.in("modulate2"), h, time, label), half));
    h = applyConvBlock(scope.in("merge"), concatChannels(h, full), width, SAME_3X3);
    return XAVIER.conv(scope.in("head"), h, shape.dim(0), SAME_3X3).permute(0, 3, 1, 2);
  }

  private static Node downsample(Scope scope, Node x, int outputChannels) {
    Node h =
        applyResidualBlock(
            scope, applyConvBlock(scope.in("resample"), x, outputChannels, DOWNSAMPLE_3X3));
    return h.plus(XAVIER.conv(scope.in("shortcut"), x, outputChannels, DOWNSAMPLE_1X1));
  }

  private Node upsample(Scope scope, Node x) {
    Node h =
        applyResidualBlock(
            scope,
            applyTransposedConvBlock(scope.in("resample"), x, width, UPSAMPLE_4X4, UPSAMPLE_4X4));
    return h.plus(
        STANDARD.convTransposed(scope.in("shortcut"), x, width, UPSAMPLE_4X4, UPSAMPLE_4X4));
  }

  private static Node applyResidualBlock(Scope scope, Node x) {
    int channels = x.shape().dim(3);
    Node h =
        applyConvBlock(
            scope.in("second"),
            applyConvBlock(scope.in("first"), x, channels, SAME_3X3),
            channels,
            SAME_3X3);
    return h.plus(XAVIER.conv(scope.in("bypass"), x, channels, KernelSpec.POINT));
  }

  private static Node poolAndExpand(Scope scope, Node x) {
    Shape featureMap = x.shape();
    KernelSpec vertical = new KernelSpec(featureMap.dim(1), featureMap.dim(1), 0);
    KernelSpec horizontal = new KernelSpec(featureMap.dim(2), featureMap.dim(2), 0);
    return applyTransposedConvBlock(
        scope, x.meanTo(getPerChannelShape(x)).gelu(), featureMap.dim(3), vertical, horizontal);
  }

  private Node modulate(Scope scope, Node x, Node time, Node label) {
    Node scaled =
        classes == 0
            ? x
            : x.times(
                embed(scope.in("label"), Layers.oneHot(label, classes), getPerChannelShape(x)));
    return scaled.plus(embed(scope.in("time"), time, getPerChannelShape(x)));
  }

  private static Node embed(Scope scope, Node x, Shape perChannel) {
    Node hidden = XAVIER.linear(scope.in("first"), x, perChannel.dim(3)).gelu();
    return XAVIER.linear(scope.in("second"), hidden, perChannel.dim(3)).reshape(perChannel);
  }

  private static Node applyConvBlock(Scope scope, Node x, int outputChannels, KernelSpec kernel) {
    return BatchNorm.apply(
            scope.in("norm"), XAVIER.conv(scope.in("conv"), x, outputChannels, kernel))
        .gelu();
  }

  private static Node applyTransposedConvBlock(
      Scope scope, Node x, int outputChannels, KernelSpec vertical, KernelSpec horizontal) {
    return BatchNorm.apply(
            scope.in("norm"),
            STANDARD.convTransposed(scope.in("conv"), x, outputChannels, vertical, horizontal))
        .gelu();
  }

  private static Node concatChannels(Node first, Node second) {
    return Node.concat(3, List.of(first, second));
  }

  private static Shape getPerChannelShape(Node x) {
    return x.shape().with(1, 1).with(2, 1);
  }
}

package rectiflow.flows.metric;

import rectiflow.core.graph.KernelSpec;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.layer.GroupNorm;
import rectiflow.nn.layer.Layers;
import rectiflow.nn.layer.Scope;

/**
 * The architecture of a feature extractor. The two are dissimilar, so a result that holds for both
 * is not an artifact of one.
 */
public enum FeatureArchitecture {
  /** Strided 3x3 convolutions with SiLU down to about 4x4, and then a linear layer. */
  STRIDED,
  /** Convolutions with group norm and GELU, whose last layer is averaged over the image. */
  POOLED;

  private static final int FEATURE_COUNT = 64;
  private static final KernelSpec DOWNSAMPLE_3X3 = new KernelSpec(3, 2, 1);
  private static final KernelSpec DOWNSAMPLE_5X5 = new KernelSpec(5, 2, 2);
  private static final KernelSpec SAME = new KernelSpec(3, 1, 1);

  /** Builds batch x features from batch x channels x height x width in [0, 1]. */
  Node buildFeatures(Scope scope, Node images) {
    Node centered = images.times(2).plus(-1).permute(0, 2, 3, 1);
    return this == STRIDED ? buildStrided(scope, centered) : buildPooled(scope, centered);
  }

  private static Node buildStrided(Scope scope, Node images) {
    Node h = images;
    for (int level = 0; level == 0 || getMaxSide(h) > 4; level++) {
      h =
          Layers.XAVIER
              .conv(scope.in("conv." + level), h, level == 0 ? 32 : 64, DOWNSAMPLE_3X3)
              .silu();
    }
    Node flat = h.reshape(Shape.of(h.shape().dim(0), h.shape().dropBatchAxis().size()));
    return Layers.XAVIER.linear(scope.in("features"), flat, FEATURE_COUNT).silu();
  }

  private static Node buildPooled(Scope scope, Node images) {
    Node h = images;
    for (int level = 0; level == 0 || getMaxSide(h) > 8; level++) {
      h = buildConvBlock(scope.in("down." + level), h, level == 0 ? 16 : 32, DOWNSAMPLE_5X5);
    }
    h = buildConvBlock(scope.in("mix"), h, 48, SAME);
    h = buildConvBlock(scope.in("features"), h, FEATURE_COUNT, SAME);
    int batch = h.shape().dim(0);
    return h.meanTo(Shape.of(batch, 1, 1, FEATURE_COUNT)).reshape(Shape.of(batch, FEATURE_COUNT));
  }

  private static Node buildConvBlock(Scope scope, Node x, int channels, KernelSpec kernel) {
    Node convolved = Layers.STANDARD.conv(scope.in("conv"), x, channels, kernel);
    return GroupNorm.apply(scope.in("norm"), convolved, 4).gelu();
  }

  private static int getMaxSide(Node images) {
    return Math.max(images.shape().dim(1), images.shape().dim(2));
  }
}

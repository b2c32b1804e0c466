package rectiflow.nn.model;

import static rectiflow.nn.layer.Layers.STANDARD;
import static rectiflow.nn.layer.Layers.ZERO;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.KernelSpec;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.layer.Attention;
import rectiflow.nn.layer.Dropout;
import rectiflow.nn.layer.GroupNorm;
import rectiflow.nn.layer.Layers;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.layer.TimestepEmbedding;

/**
 * The residual UNet of the diffusion literature, with group norm and attention. Each residual
 * branch and the output layer are initialized to zero.
 *
 * @param shape channels x height x width
 * @param classes the number of classes, or 0 to condition on time alone
 * @param width the channels at full resolution, an even number
 * @param config its levels and blocks
 */
public record UNet(Shape shape, int classes, int width, Config config) implements Network {

  private static final KernelSpec SAME_3X3 = new KernelSpec(3, 1, 1);
  private static final KernelSpec DOWNSAMPLE_3X3 = new KernelSpec(3, 2, 1);
  private static final int MAX_GROUP_COUNT = 32;
  private static final int HEAD_WIDTH = 64;

  /**
   * The architecture of a UNet, apart from its width.
   *
   * @param multipliers each level's channel count as a multiple of the width; each level halves the
   *     resolution
   * @param blocks the residual blocks per encoder level; each decoder level has one more
   * @param attention the levels with attention, where 0 is full resolution; the middle block always
   *     has it
   * @param dropout the dropout probability in each residual block
   */
  public record Config(
      List<Integer> multipliers, int blocks, List<Integer> attention, double dropout) {
    /** Three levels of one block, with attention only in the middle. */
    public static final Config DEFAULT = new Config(List.of(1, 2, 2), 1, List.of(), 0);

    /** The maximum number of levels, and of blocks per level. */
    public static final int MAX_COUNT = 32;

    /** Checks the ranges. */
    public Config {
      multipliers = List.copyOf(multipliers);
      attention = List.copyOf(attention);
      int levelCount = multipliers.size();
      if (levelCount < 1
          || levelCount > MAX_COUNT
          || multipliers.stream().anyMatch(each -> each < 1 || each > 1024)) {
        throw new InvalidInputException(
            "a UNet needs 1 to %d multipliers, each from 1 to 1024, got %s",
            MAX_COUNT, multipliers);
      }
      if (blocks < 1 || blocks > MAX_COUNT) {
        throw new InvalidInputException(
            "blocks per level must be from 1 to %d, got %d", MAX_COUNT, blocks);
      }
      if (attention.stream().anyMatch(level -> level < 0 || level >= levelCount)) {
        throw new InvalidInputException(
            "attention levels must be from 0 to %d, got %s", levelCount - 1, attention);
      }
      if (!(dropout >= 0 && dropout < 1)) {
        throw new InvalidInputException("dropout probability must be in [0, 1), got %s", dropout);
      }
    }
  }

  /** Checks the sizes. */
  public UNet {
    if (shape.rank() != 3) {
      throw new InvalidInputException(
          "a UNet needs images of channels x height x width, got %s; the mlp accepts any shape",
          shape);
    }
    if (classes < 0) {
      throw new InvalidInputException("classes must be >= 0, got %d", classes);
    }
    if (width < 2 || width % 2 != 0 || width > 1 << 16) {
      throw new InvalidInputException("a UNet needs an even width from 2 to 65,536, got %d", width);
    }
  }

  /**
   * A small network that trains in a few minutes on a CPU, since it is narrow at full resolution.
   * Color images get 24 channels there: at 16 or 32, each norm group is one channel, which removes
   * an image's mean color.
   */
  public static UNet of(Shape shape, int classes) {
    boolean isGrayscale = shape.dim(0) == 1;
    List<Integer> multipliers = isGrayscale ? List.of(1, 3, 4) : List.of(1, 2, 3);
    return new UNet(
        shape, classes, isGrayscale ? 16 : 24, new Config(multipliers, 1, List.of(), 0));
  }

  /** A network that is wide enough to use a GPU's tensor cores, and trains there in minutes. */
  public static UNet createForGpu(Shape shape, int classes) {
    return new UNet(shape, classes, 64, Config.DEFAULT);
  }

  /**
   * Whether the time and the class can affect the output. They shift each channel just before a
   * group norm, which undoes that wherever a group is one channel: in levels whose channels divide
   * 32.
   */
  public boolean isConditioningEffective() {
    return IntStream.range(0, config.multipliers.size())
        .map(this::getChannelCount)
        .anyMatch(channels -> computeGroupCount(channels) < channels);
  }

  @Override
  public Node velocity(Scope scope, Node x, Node time, Node label) {
    Node condition = embedCondition(scope, time, label);
    int levelCount = config.multipliers.size();
    int blocks = config.blocks;
    List<Node> skips =
        new ArrayList<>(
            List.of(STANDARD.conv(scope.in("stem"), x.permute(0, 2, 3, 1), width, SAME_3X3)));
    for (int level = 0; level < levelCount; level++) {
      if (level > 0) {
        skips.add(
            STANDARD.conv(
                scope.in("down." + (level - 1)),
                skips.getLast(),
                getChannelCount(level - 1),
                DOWNSAMPLE_3X3));
      }
      for (int i = 0; i < blocks; i++) {
        skips.add(
            applyBlock(
                scope.in("encoder." + (level * blocks + i)), skips.getLast(), condition, level));
      }
    }
    Node h =
        applyResidualBlock(
            scope.in("middle.0"), skips.getLast(), condition, getChannelCount(levelCount - 1));
    h =
        applyResidualBlock(
            scope.in("middle.1"),
            applyAttention(scope.in("middle.0"), h),
            condition,
            getChannelCount(levelCount - 1));
    for (int decoderLevel = 0; decoderLevel < levelCount; decoderLevel++) {
      if (decoderLevel > 0) {
        h = upsample(scope.in("up." + (decoderLevel - 1)), h, skips.getLast().shape());
      }
      for (int i = 0; i <= blocks; i++) {
        h =
            applyBlock(
                scope.in("decoder." + (decoderLevel * (blocks + 1) + i)),
                Node.concat(3, List.of(h, skips.removeLast())),
                condition,
                levelCount - 1 - decoderLevel);
      }
    }
    return ZERO.conv(
            scope.in("head"), applyNorm(scope.in("norm"), h).silu(), shape.dim(0), SAME_3X3)
        .permute(0, 3, 1, 2);
  }

  private int getChannelCount(int level) {
    return width * config.multipliers.get(level);
  }

  /** The timestep embedding, plus the class embedding if there are classes. */
  private Node embedCondition(Scope scope, Node time, Node label) {
    Node sum = TimestepEmbedding.apply(scope, time, width, 4 * width);
    return (classes == 0
            ? sum
            : sum.plus(Layers.embedding(scope.in("label"), label, classes + 1, 4 * width)))
        .silu();
  }

  private Node applyBlock(Scope scope, Node x, Node condition, int level) {
    Node h = applyResidualBlock(scope, x, condition, getChannelCount(level));
    return config.attention.contains(level) ? applyAttention(scope, h) : h;
  }

  private Node applyResidualBlock(Scope block, Node x, Node condition, int outputChannels) {
    Scope scope = block.in("residual");
    Node shift =
        STANDARD
            .linear(scope.in("condition"), condition, outputChannels)
            .reshape(Shape.of(x.shape().dim(0), 1, 1, outputChannels));
    Node h =
        STANDARD
            .conv(
                scope.in("conv1"), applyNorm(scope.in("norm1"), x).silu(), outputChannels, SAME_3X3)
            .plus(shift);
    h = Dropout.apply(scope, applyNorm(scope.in("norm2"), h).silu(), config.dropout);
    h = ZERO.conv(scope.in("conv2"), h, outputChannels, SAME_3X3);
    return h.plus(
        x.shape().dim(3) == outputChannels
            ? x
            : STANDARD.conv(scope.in("shortcut"), x, outputChannels, KernelSpec.POINT));
  }

  private static Node applyAttention(Scope block, Node x) {
    Scope scope = block.in("attention");
    int channels = x.shape().dim(3);
    Node tokens =
        applyNorm(scope.in("norm"), x)
            .reshape(Shape.of(x.shape().dim(0), x.shape().dim(1) * x.shape().dim(2), channels));
    Node attended =
        Attention.apply(
            STANDARD.linear(scope.in("qkv"), tokens, 3 * channels),
            channels % HEAD_WIDTH == 0 ? channels / HEAD_WIDTH : 1);
    return x.plus(ZERO.linear(scope.in("out"), attended.reshape(x.shape()), channels));
  }

  private static Node applyNorm(Scope scope, Node x) {
    return GroupNorm.apply(scope, x, computeGroupCount(x.shape().dim(3)));
  }

  /** The greatest common divisor of the channels and a power of two. */
  private static int computeGroupCount(int channels) {
    return Math.min(MAX_GROUP_COUNT, Integer.lowestOneBit(channels));
  }

  /** Upsamples by nearest neighbor to the size of {@code skipShape}, and convolves. */
  private static Node upsample(Scope scope, Node x, Shape skipShape) {
    int channels = x.shape().dim(3);
    return skipShape.dim(1) % 2 == 0 && skipShape.dim(2) % 2 == 0
        ? STANDARD.upsampleConv(scope, x, channels)
        : STANDARD.conv(scope, upsampleNearest(x, skipShape), channels, SAME_3X3);
  }

  private static Node upsampleNearest(Node x, Shape skipShape) {
    int[] dims = x.shape().dims();
    Shape expanded = Shape.of(dims[0], dims[1], 1, dims[2], 1, dims[3]);
    return x.reshape(expanded)
        .broadcastTo(expanded.with(2, 2).with(4, 2))
        .reshape(Shape.of(dims[0], 2 * dims[1], 2 * dims[2], dims[3]))
        .slice(1, 0, skipShape.dim(1))
        .slice(2, 0, skipShape.dim(2));
  }
}

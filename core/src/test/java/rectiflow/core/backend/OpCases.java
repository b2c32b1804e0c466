package rectiflow.core.backend;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.KernelSpec;
import rectiflow.core.graph.LinearOps;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.SelfAttention;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/**
 * The one list of cases for every backend. Sizes are odd, and straddle the kernels' block sizes.
 */
final class OpCases {
  private static final KernelSpec SAME = new KernelSpec(3, 1, 1);

  /** A shape, and a smaller one that broadcasts to it. */
  private static final Shape[][] BROADCAST_PAIRS = {
    {Shape.of(3, 5, 7, 19), Shape.of(19)},
    {Shape.of(5, 9, 9, 48), Shape.of(5, 1, 1, 48)},
    {Shape.of(3, 5, 7, 19), Shape.of(3, 1, 1, 1)},
    {Shape.of(3, 5, 7, 3), Shape.of(5, 1, 3)},
    {Shape.of(2, 3, 5, 7, 3), Shape.of(2, 1, 5, 1, 3)},
    {Shape.of(1301, 3), Shape.of(1301, 1)},
    {Shape.of(9, 2311), Shape.of(2311)},
    {Shape.of(9, 2311), Shape.of(9, 1)},
    {Shape.of(4099, 5), Shape.SCALAR},
    {Shape.of(3, 11, 25, 20), Shape.of(3, 1, 1, 20)},
    {Shape.of(277, 7), Shape.of(7)},
  };

  private OpCases() {}

  static List<OpCase> listAll() {
    return Stream.concat(listDifferentiable().stream(), listDetachedFactors().stream()).toList();
  }

  /** The cases whose gradients equal their finite differences. */
  static List<OpCase> listDifferentiable() {
    return Stream.of(
            listElementwiseOps(),
            listBroadcasts(),
            listNorms(),
            listLayoutOps(),
            listMultiplications())
        .flatMap(List::stream)
        .toList();
  }

  /** The cases x * f(x) in which f passes no gradient, so finite differences do not apply. */
  static List<OpCase> listDetachedFactors() {
    List<OpCase> cases = new ArrayList<>();
    cases.add(createUnary("detach", Shape.of(3, 37), x -> x.times(x.exp().detach())));
    for (Shape[] pair : BROADCAST_PAIRS) {
      // All values are negative, so a reduction that starts from 0 fails.
      cases.add(createUnary("max to " + pair[1], pair[0], x -> x.times(x.plus(-9).maxTo(pair[1]))));
    }
    return cases;
  }

  /** The cases whose results depend on the precision. */
  static List<OpCase> listMultiplications() {
    return Stream.of(listMatmuls(), listBatchedMatmuls(), listAttentions(), listConvolutions())
        .flatMap(List::stream)
        .toList();
  }

  private static List<OpCase> listElementwiseOps() {
    Shape shape = Shape.of(3, 37);
    return List.of(
        createBinary("add", shape, shape, Node::plus),
        createBinary("subtract", shape, shape, Node::minus),
        createBinary("multiply", shape, shape, Node::times),
        createBinary("divide", shape, shape, (x, y) -> x.over(y.square().plus(1))),
        // Large offsets keep the finite differences away from the non-differentiable point.
        createBinary(
            "maximum",
            shape,
            shape,
            (x, y) ->
                x.apply(
                    ElementwiseOp.MAXIMUM,
                    y.plus(Node.constant(Tensor.generate(shape, i -> i % 2 * 20 - 10))))),
        createUnary(
            "equal",
            shape,
            x ->
                x.times(
                    createPattern(shape, 3).apply(ElementwiseOp.EQUAL, createPattern(shape, 2)))),
        createUnary(
            "hash",
            shape,
            x ->
                x.times(
                    createPattern(shape, 7)
                        .times(0.125)
                        .apply(ElementwiseOp.HASH, createPattern(shape, 16).times(0.0625)))),
        createUnary("sqrt", shape, x -> x.square().plus(0.5).sqrt()),
        createUnary("exp", shape, Node::exp),
        createUnary("log", shape, x -> x.square().plus(0.5).log()),
        createUnary("tanh", shape, x -> x.times(2).tanh()),
        createUnary("sin and cos", shape, x -> x.times(3).sin().plus(x.cos())),
        createUnary("gelu", shape, x -> x.times(3).gelu()),
        createUnary("silu", shape, x -> x.times(3).silu()),
        createUnary("one element", Shape.SCALAR, Node::gelu),
        createUnary("many blocks", Shape.of(20_011), x -> x.silu().times(x)));
  }

  private static List<OpCase> listBroadcasts() {
    List<OpCase> cases = new ArrayList<>();
    for (Shape[] pair : BROADCAST_PAIRS) {
      cases.add(createBinary("broadcast", pair[0], pair[1], (x, y) -> x.times(y).minus(y)));
      cases.add(createUnary("mean to " + pair[1], pair[0], x -> x.square().meanTo(pair[1])));
    }
    cases.add(
        createBinary(
            "short rows, with operands of each kind",
            Shape.of(3, 1, 1),
            Shape.of(131, 20),
            (x, y) -> x.times(y).times(createPattern(Shape.of(3, 1, 20), 7)).silu()));
    cases.add(createBinary("outer product", Shape.of(17, 1), Shape.of(23), Node::times));
    cases.add(createUnary("repeat", Shape.of(7, 1), x -> x.broadcastTo(Shape.of(3, 7, 21))));
    cases.add(
        createUnary(
            "standardize",
            Shape.of(301, 33),
            x -> {
              Node centered = x.minus(x.meanTo(Shape.of(33)));
              return centered.over(centered.square().meanTo(Shape.of(33)).sqrt()).gelu();
            }));
    return cases;
  }

  /** Chains of sums and broadcasts, which a GPU fuses into one or two kernels. */
  private static List<OpCase> listNorms() {
    return List.of(
        createGroupNorm(Shape.of(3, 49, 24), 8),
        createGroupNorm(Shape.of(2, 1021, 8), 4),
        createGroupNorm(Shape.of(2, 2309, 15), 3),
        createUnary(
            "softmax",
            Shape.of(37, 132),
            x -> {
              Node weights = x.minus(x.maxTo(Shape.of(37, 1))).exp();
              return weights.over(weights.sumTo(Shape.of(37, 1)));
            }));
  }

  private static OpCase createGroupNorm(Shape shape, int groupCount) {
    Shape perChannel = shape.with(1, 1);
    Shape grouped = Shape.of(shape.dim(0), groupCount, shape.dim(2) / groupCount);
    UnaryOperator<Node> average =
        x ->
            x.meanTo(perChannel)
                .reshape(grouped)
                .meanTo(grouped.with(2, 1))
                .broadcastTo(grouped)
                .reshape(perChannel);
    return createBinary(
        "group norm",
        shape,
        Shape.of(shape.dim(2)),
        (x, weight) -> {
          Node centered = x.minus(average.apply(x));
          return centered.times(weight.over(average.apply(centered.square()).sqrt())).silu();
        });
  }

  private static List<OpCase> listAttentions() {
    return List.of(
        createUnary("attention", Shape.of(2, 13, 3 * 2 * 5), x -> SelfAttention.apply(x, 2)),
        createUnary(
            "attention, several tiles",
            Shape.of(1, 131, 3 * 2 * 12),
            x -> SelfAttention.apply(x, 2)),
        createUnary(
            "attention, wide head", Shape.of(1, 7, 3 * 131), x -> SelfAttention.apply(x, 1)));
  }

  private static List<OpCase> listLayoutOps() {
    return List.of(
        createUnary("reshape", Shape.of(6, 35), x -> x.gelu().reshape(Shape.of(21, 10)).silu()),
        createUnary("permute", Shape.of(3, 5, 7, 19), x -> x.permute(0, 3, 1, 2)),
        createUnary("transpose", Shape.of(263, 131), x -> x.permute(1, 0)),
        createUnary("slice columns", Shape.of(5, 41), x -> x.slice(1, 3, 21)),
        createUnary("slice rows", Shape.of(7, 3, 5), x -> x.slice(0, 0, 4)),
        createBinary(
            "concat columns",
            Shape.of(3, 5, 19),
            Shape.of(3, 5, 2),
            (x, y) -> Node.concat(-1, List.of(x, y, x))),
        createBinary(
            "concat rows",
            Shape.of(1, 33_001),
            Shape.of(2, 33_001),
            (x, y) -> Node.concat(0, List.of(x, y))));
  }

  private static List<OpCase> listMatmuls() {
    int[][] sizes = {
      {1, 1, 1},
      {1, 70, 37},
      {7, 3, 5},
      {13, 17, 129},
      {131, 9, 64},
      {5, 401, 33},
      {263, 35, 2},
      {37, 290, 520},
      {131, 9, 270}
    };
    return Arrays.stream(sizes)
        .map(size ->
            createBinary(
                "matmul",
                Shape.of(size[0], size[1]),
                Shape.of(size[1], size[2]),
                LinearOps::matmul))
        .toList();
  }

  private static List<OpCase> listBatchedMatmuls() {
    return List.of(
        createBinary("batched matmul", Shape.of(5, 13, 19), Shape.of(5, 19, 70), LinearOps::matmul),
        createBinary(
            "tall batched matmul", Shape.of(3, 389, 101), Shape.of(3, 101, 5), LinearOps::matmul),
        createBinary(
            "deep batched matmul", Shape.of(3, 5, 391), Shape.of(3, 391, 19), LinearOps::matmul),
        createBinary(
            "wide batched matmul", Shape.of(3, 4, 3), Shape.of(3, 3, 387), LinearOps::matmul),
        createBinary(
            "short batched matmul", Shape.of(2, 67, 7), Shape.of(2, 7, 3), LinearOps::matmul),
        createBinary(
            "batched transposed matmul",
            Shape.of(3, 9, 33),
            Shape.of(3, 17, 33),
            LinearOps::matmulTransposed),
        createBinary(
            "transposed matmul",
            Shape.of(3, 9, 33),
            Shape.of(17, 33),
            LinearOps::matmulTransposed));
  }

  private static List<OpCase> listConvolutions() {
    KernelSpec strided = new KernelSpec(4, 2, 1);
    return List.of(
        createConvolution("few channels", Shape.of(3, 7, 5, 1), 19, SAME, SAME),
        createConvolution("few output channels", Shape.of(3, 5, 7, 19), 1, SAME, SAME),
        createConvolution("long patches", Shape.of(1, 5, 3, 47), 9, SAME, SAME),
        createConvolution("winograd", Shape.of(2, 11, 16, 17), 19, SAME, SAME),
        createConvolution("winograd, few tiles", Shape.of(3, 4, 12, 48), 64, SAME, SAME),
        createConvolution("winograd, many tiles", Shape.of(151, 4, 4, 16), 16, SAME, SAME),
        createConvolution(
            "winograd, other padding",
            Shape.of(5, 10, 6, 24),
            17,
            new KernelSpec(3, 1, 0),
            new KernelSpec(3, 1, 2)),
        createConvolution("winograd, several panels", Shape.of(2, 8, 8, 70), 83, SAME, SAME),
        createConvolution("winograd, 7 points", Shape.of(3, 10, 15, 17), 19, SAME, SAME),
        createConvolution("winograd, 8 points", Shape.of(3, 18, 12, 17), 19, SAME, SAME),
        createConvolution("winograd, 9 points", Shape.of(5, 14, 7, 17), 19, SAME, SAME),
        createConvolution("winograd, stride 2", Shape.of(9, 20, 20, 17), 35, strided, strided),
        createConvolution(
            "winograd, stride 2, 9 points", Shape.of(5, 16, 16, 16), 17, strided, strided),
        createConvolution(
            "stride 2", Shape.of(3, 9, 8, 5), 17, new KernelSpec(3, 2, 1), new KernelSpec(3, 2, 1)),
        createConvolution(
            "stride 2, one image",
            Shape.of(1, 11, 7, 33),
            5,
            new KernelSpec(3, 2, 1),
            new KernelSpec(3, 2, 1)),
        createConvolution(
            "skipped pixels",
            Shape.of(2, 8, 7, 9),
            11,
            new KernelSpec(1, 2, 0),
            new KernelSpec(1, 3, 0)),
        createConvolution(
            "non-square kernel",
            Shape.of(2, 9, 11, 3),
            7,
            new KernelSpec(2, 1, 1),
            new KernelSpec(5, 1, 1)),
        createConvolution(
            "pointwise", Shape.of(3, 7, 7, 21), 35, KernelSpec.POINT, KernelSpec.POINT),
        createBinary(
            "transposed",
            Shape.of(3, 5, 3, 13),
            Shape.of(4, 4, 17, 13),
            (x, weight) -> LinearOps.convolveTransposed(x, weight, strided, strided)),
        createBinary(
            "transposed from a point",
            Shape.of(5, 1, 1, 9),
            Shape.of(7, 3, 19, 9),
            (x, weight) ->
                LinearOps.convolveTransposed(
                    x, weight, new KernelSpec(7, 7, 0), new KernelSpec(3, 3, 0))),
        createBinary(
            "weight gradient",
            Shape.of(2, 5, 5, 3),
            Shape.of(2, 5, 5, 7),
            (x, y) ->
                LinearOps.of(
                    new Convolution(x.shape(), 7, SAME, SAME),
                    Convolution.Operand.WEIGHT,
                    List.of(x, y))));
  }

  static OpCase createConvolution(
      String name, Shape input, int outputChannels, KernelSpec vertical, KernelSpec horizontal) {
    Shape weight = Shape.of(vertical.size(), horizontal.size(), input.dim(3), outputChannels);
    return createBinary(
        name, input, weight, (x, weights) -> LinearOps.convolve(x, weights, vertical, horizontal));
  }

  private static Node createPattern(Shape shape, int period) {
    return Node.constant(Tensor.generate(shape, i -> i % period));
  }

  private static OpCase createUnary(String name, Shape shape, UnaryOperator<Node> build) {
    return new OpCase(name, List.of(shape), inputs -> build.apply(inputs.getFirst()));
  }

  private static OpCase createBinary(
      String name, Shape left, Shape right, BinaryOperator<Node> build) {
    return new OpCase(
        name, List.of(left, right), inputs -> build.apply(inputs.getFirst(), inputs.getLast()));
  }
}

package rectiflow.core.backend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.commons.math3.special.Erf;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import rectiflow.core.autodiff.Gradients;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.KernelSpec;
import rectiflow.core.graph.LinearOps;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** Checks all backends, including the reference, against independently known values. */
@Tag("every-width")
class ClosedFormTest {
  private static final Tensor GRID =
      Tensor.generate(Shape.of(2001), i -> Math.sinh((i - 1000) / 150.0));

  static Stream<String> backends() {
    return TestedBackends.names();
  }

  @ParameterizedTest
  @MethodSource("backends")
  void activationsMatchTheirDefinitions(String backend) {
    DoubleUnaryOperator normalCdf = x -> Erf.erfc(-x / Math.sqrt(2)) / 2;
    DoubleUnaryOperator sigmoid = x -> 1 / (1 + Math.exp(-x));
    assertOpMatches(backend, ElementwiseOp.GELU, x -> x * normalCdf.applyAsDouble(x));
    assertOpMatches(
        backend,
        ElementwiseOp.GELU_DERIVATIVE,
        x -> normalCdf.applyAsDouble(x) + x * Math.exp(-x * x / 2) / Math.sqrt(2 * Math.PI));
    assertOpMatches(backend, ElementwiseOp.SILU, x -> x * sigmoid.applyAsDouble(x));
    assertOpMatches(
        backend,
        ElementwiseOp.SILU_DERIVATIVE,
        x -> sigmoid.applyAsDouble(x) * (1 + x * sigmoid.applyAsDouble(-x)));
  }

  @ParameterizedTest
  @MethodSource("backends")
  void logMatchesMathLog(String backend) {
    assertRelativeError(backend, Node::log, Math::log, spanFloatRange(backend));
    assertRelativeError(
        backend,
        Node::log,
        Math::log,
        Tensor.generate(Shape.of(4001), i -> 1 + Math.pow((i - 2000) / 2100.0, 3)));
  }

  @ParameterizedTest
  @MethodSource("backends")
  void tanhMatchesMathTanh(String backend) {
    assertRelativeError(backend, Node::tanh, Math::tanh, spanFloatRange(backend));
    assertRelativeError(backend, Node::tanh, Math::tanh, GRID);
  }

  @ParameterizedTest
  @MethodSource("backends")
  void logAndTanhHandleSpecialValues(String backend) {
    float infinity = Float.POSITIVE_INFINITY;
    float nan = Float.NaN;
    Node x = Node.constant(Tensor.of(Shape.of(6), 0, -0f, infinity, -infinity, -100, nan));
    assertThat(evaluate(backend, x.log()).toArray())
        .containsExactly(-infinity, -infinity, infinity, nan, nan, nan);
    // Adding 0 clears the sign of a zero, which backends need not preserve.
    assertThat(evaluate(backend, x.tanh().plus(0)).toArray()).containsExactly(0, 0, 1, -1, -1, nan);
  }

  @ParameterizedTest
  @MethodSource("backends")
  void maxReductionReturnsTheMaximumAndPassesNoGradient(String backend) {
    Node x = Node.constant(Tensor.of(Shape.of(2, 3), -4, -2, -3, 5, 1, 7));
    Node sum = x.times(x.maxTo(Shape.of(2, 1))).sumTo(Shape.SCALAR);
    assertThat(evaluate(backend, Gradients.of(sum, List.of(x)).getFirst()).toArray())
        .containsExactly(-2, -2, -2, 7, 7, 7);
  }

  @ParameterizedTest
  @MethodSource("backends")
  void convolutionIsCrossCorrelationWithZeroPadding(String backend) {
    Node input = Node.constant(Tensor.of(Shape.of(1, 2, 3, 1), 1, 2, 3, 4, 5, 6));
    Node weight = Node.constant(Tensor.of(Shape.of(2, 2, 1, 1), 1, 10, 100, 1000));
    Node output =
        LinearOps.convolve(input, weight, new KernelSpec(2, 1, 0), new KernelSpec(2, 2, 1));
    assertThat(evaluate(backend, output).toArray()).containsExactly(4010, 6532);
  }

  @ParameterizedTest
  @MethodSource("backends")
  void detachedValuesGetNoGradient(String backend) {
    Node x = Node.constant(3);
    assertThat(evaluate(backend, Gradients.of(x.times(x.detach()), List.of(x)).getFirst()).get(0))
        .isEqualTo(3);
  }

  @ParameterizedTest
  @MethodSource("backends")
  void longSumsKeepTheirPrecision(String backend) {
    Node mean = Node.constant(0.1).broadcastTo(Shape.of(400_003, 3)).meanTo(Shape.of(3));
    assertThat(evaluate(backend, mean).toArray())
        .containsExactly(new float[] {0.1f, 0.1f, 0.1f}, within(2e-6f));
  }

  @ParameterizedTest
  @MethodSource("backends")
  void nanPropagates(String backend) {
    assertThat(
            evaluate(
                    backend,
                    Node.constant(-1)
                        .sqrt()
                        .broadcastTo(Shape.of(3))
                        .gelu()
                        .silu()
                        .sumTo(Shape.SCALAR))
                .get(0))
        .isNaN();
  }

  private static void assertOpMatches(
      String backend, ElementwiseOp op, DoubleUnaryOperator definition) {
    Tensor actual = evaluate(backend, Node.constant(GRID).apply(op));
    for (int i = 0; i < GRID.shape().size(); i++) {
      double expected = definition.applyAsDouble(GRID.get(i));
      assertThat((double) actual.get(i))
          .as("%s at %s", op, GRID.get(i))
          .isCloseTo(expected, within(1e-6 * Math.max(1, Math.abs(expected))));
    }
  }

  /** Positive floats of every exponent, without the subnormals that a real device flushes to 0. */
  private static Tensor spanFloatRange(String backend) {
    int minExponent = backend.equals("tornado") ? Float.MIN_EXPONENT : -149;
    return Tensor.generate(
        Shape.of(20_011), i -> Math.pow(2, minExponent + i * (127.99 - minExponent) / 20_010));
  }

  private static void assertRelativeError(
      String backend, UnaryOperator<Node> op, DoubleUnaryOperator definition, Tensor inputs) {
    Tensor actual = evaluate(backend, op.apply(Node.constant(inputs)));
    for (int i = 0; i < inputs.shape().size(); i++) {
      double expected = definition.applyAsDouble(inputs.get(i));
      assertThat((double) actual.get(i))
          .as("at %s", inputs.get(i))
          .isCloseTo(expected, within(1e-6 * Math.abs(expected)));
    }
  }

  private static Tensor evaluate(String name, Node node) {
    try (Backend backend = TestedBackends.open(name, 2);
        Session session = backend.newSession()) {
      Program program = session.compile(Graph.of(node));
      program.run();
      return program.read(node);
    }
  }
}

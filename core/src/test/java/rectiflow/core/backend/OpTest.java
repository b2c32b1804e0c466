package rectiflow.core.backend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import jdk.incubator.vector.FloatVector;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;
import rectiflow.core.tensor.Tensor;

/**
 * Every op on every backend: values against the reference, gradients against finite differences.
 */
class OpTest {
  private static final int THREAD_COUNT = 3;

  private static Stream<Arguments> pairWithBackends(List<OpCase> cases) {
    return TestedBackends.names()
        .flatMap(name -> cases.stream().map(opCase -> Arguments.of(name, opCase)));
  }

  static Stream<Arguments> listDifferentiableCases() {
    return pairWithBackends(OpCases.listDifferentiable());
  }

  static Stream<Arguments> listDetachedFactorCases() {
    return pairWithBackends(OpCases.listDetachedFactors());
  }

  static Stream<Arguments> listNonReferenceCases() {
    return pairWithBackends(OpCases.listAll())
        .filter(arguments -> !arguments.get()[0].equals("reference"));
  }

  @Tag("every-width")
  @ParameterizedTest
  @MethodSource("listNonReferenceCases")
  void valuesAndGradientsMatchTheReference(String backend, OpCase opCase) {
    assertMatchesReference(backend, THREAD_COUNT, opCase);
  }

  static void assertMatchesReference(String backend, int threadCount, OpCase opCase) {
    OpCase.Instance instance = opCase.instantiate();
    List<Tensor> expected = evaluate("reference", 1, instance, List.of(opCase.sampleInputs(2)));
    // The first run leaves stale values in every buffer, which must not affect the second.
    List<Tensor> actual =
        evaluate(
            backend,
            threadCount,
            instance,
            List.of(opCase.sampleInputs(1), opCase.sampleInputs(2)));
    for (int i = 0; i < expected.size(); i++) {
      assertThat(computeRelativeError(actual.get(i), expected.get(i)))
          .as("output %d of %s", i, opCase)
          .isLessThan(2e-5);
    }
  }

  @ParameterizedTest
  @MethodSource("listDifferentiableCases")
  void gradientsMatchFiniteDifferences(String name, OpCase opCase) {
    OpCase.Instance instance = opCase.instantiate();
    List<Tensor> values = opCase.sampleInputs(3);
    try (Backend backend = TestedBackends.open(name, THREAD_COUNT);
        Session session = backend.newSession()) {
      Program program = instance.compile(session);
      instance.run(program, values);
      Program forward = session.compile(Graph.of(instance.result()));
      for (int input = 0; input < values.size(); input++) {
        Tensor gradient = program.read(instance.gradients().get(input));
        Tensor direction = opCase.sampleInputs(4).get(input);
        double step = 4e-3;
        double upper =
            evaluateObjective(instance, forward, perturbInput(values, input, direction, step));
        double lower =
            evaluateObjective(instance, forward, perturbInput(values, input, direction, -step));
        // In a random direction, an error in the gradient shows in proportion to its norm.
        assertThat(dot(gradient, direction))
            .isCloseTo(
                (upper - lower) / (2 * step), within(2e-3 * Math.sqrt(dot(gradient, gradient))));
      }
    }
  }

  /** With f detached, the derivative of y = x * f(x) is f(x) = y / x. */
  @ParameterizedTest
  @MethodSource("listDetachedFactorCases")
  void detachedFactorsPassNoGradient(String backend, OpCase opCase) {
    OpCase.Instance instance = opCase.instantiate();
    Tensor x = opCase.sampleInputs(3).getFirst();
    List<Tensor> outputs = evaluate(backend, THREAD_COUNT, instance, List.of(List.of(x)));
    Tensor y = outputs.getFirst();
    Tensor expected =
        Tensor.generate(x.shape(), i -> instance.weighting().get(i) * y.get(i) / x.get(i));
    assertThat(computeRelativeError(outputs.getLast(), expected)).isLessThan(1e-5);
  }

  @Test
  void casesCoverEveryOp() {
    List<Op> ops =
        OpCases.listAll().stream()
            .flatMap(opCase -> Node.sortTopologically(opCase.instantiate().outputs()).stream())
            .map(Node::op)
            .toList();
    Set<Class<?>> opTypes = ops.stream().map(Op::getClass).collect(Collectors.toSet());
    assertThat(
            Stream.of(Op.class, Op.Composite.class)
                .flatMap(type -> Stream.of(type.getPermittedSubclasses())))
        .filteredOn(Class::isRecord)
        .isNotEmpty()
        .allMatch(opTypes::contains);
    assertThat(ElementwiseOp.values()).allMatch(op -> ops.contains(new Op.Elementwise(op)));
  }

  @Tag("every-width")
  @Test
  void cpuBackendUsesConfiguredVectorWidth() {
    int bits =
        Integer.getInteger(
            "rectiflow.vectorBits", Math.min(512, FloatVector.SPECIES_PREFERRED.vectorBitSize()));
    try (Backend backend = Backends.open("cpu", 1)) {
      assertThat(backend.description()).contains(bits + "-bit");
    }
  }

  static List<Tensor> evaluate(
      String name, int threadCount, OpCase.Instance instance, List<List<Tensor>> runs) {
    try (Backend backend = TestedBackends.open(name, threadCount);
        Session session = backend.newSession()) {
      Program program = instance.compile(session);
      runs.forEach(values -> instance.run(program, values));
      return instance.outputs().stream().map(program::read).toList();
    }
  }

  private static double evaluateObjective(
      OpCase.Instance instance, Program program, List<Tensor> values) {
    instance.run(program, values);
    return dot(program.read(instance.result()), instance.weighting());
  }

  private static List<Tensor> perturbInput(
      List<Tensor> values, int input, Tensor direction, double step) {
    List<Tensor> perturbed = new ArrayList<>(values);
    perturbed.set(
        input,
        Tensor.generate(
            direction.shape(), i -> values.get(input).get(i) + step * direction.get(i)));
    return perturbed;
  }

  static double dot(Tensor left, Tensor right) {
    return IntStream.range(0, left.shape().size())
        .mapToDouble(i -> (double) left.get(i) * right.get(i))
        .sum();
  }

  /** The maximum absolute difference, divided by the maximum expected magnitude. */
  static double computeRelativeError(Tensor actual, Tensor expected) {
    double difference = 0;
    double maxExpected = 1e-3;
    for (int i = 0; i < expected.shape().size(); i++) {
      difference = Math.max(difference, Math.abs(actual.get(i) - expected.get(i)));
      maxExpected = Math.max(maxExpected, Math.abs(expected.get(i)));
    }
    return difference / maxExpected;
  }
}

package rectiflow.core.backend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.LinearOps;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** The tensor-core kernels, on the emulator and on a real device where the build has one. */
class PrecisionTest {
  private static final Map<Precision, Double> MAX_ERRORS =
      Map.of(Precision.FP32, 2e-5, Precision.TF32, 2e-3, Precision.BF16, 1.5e-2);

  static Stream<Arguments> listPrecisionsAndCases() {
    // Without tensor cores, a real device would only repeat the fp32 tests.
    Stream<String> gpus = TestedBackends.listRealDevices().filter(PrecisionTest::hasTensorCores);
    return Stream.concat(Stream.of("emulated-gpu"), gpus)
        .flatMap(name ->
            Stream.of(Precision.TF32, Precision.BF16)
                .flatMap(precision ->
                    OpCases.listMultiplications().stream()
                        .map(opCase -> Arguments.of(name, precision, opCase))));
  }

  @ParameterizedTest
  @MethodSource("listPrecisionsAndCases")
  void valuesAndGradientsMatchTheReference(String name, Precision precision, OpCase opCase) {
    try (Backend backend = open(name, precision);
        Session session = backend.newSession()) {
      assertThat(measureError(session, opCase)).isLessThan(MAX_ERRORS.get(precision));
    }
  }

  @Test
  void lowerPrecisionHasLargerError() {
    for (Precision precision : List.of(Precision.TF32, Precision.BF16)) {
      try (Backend backend = open("emulated-gpu", precision);
          Session session = backend.newSession()) {
        assertThat(measureError(session, createMatmul(UnaryOperator.identity())))
            .isGreaterThan(
                precision == Precision.TF32
                    ? MAX_ERRORS.get(Precision.FP32)
                    : MAX_ERRORS.get(Precision.TF32) / 2);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(Precision.class)
  void roundingIsUnbiased(Precision precision) {
    OpCase opCase =
        new OpCase(
            "matmul",
            List.of(Shape.of(64, 96), Shape.of(96, 64)),
            x -> LinearOps.matmul(x.get(0), x.get(1)));
    OpCase.Instance instance = opCase.instantiate();
    List<Tensor> expected =
        OpTest.evaluate("reference", 1, instance, List.of(opCase.sampleInputs(2)));
    try (Backend backend = open("emulated-gpu", precision);
        Session session = backend.newSession()) {
      Program program = instance.compile(session);
      instance.run(program, opCase.sampleInputs(2));
      for (int i = 0; i < expected.size(); i++) {
        Tensor target = expected.get(i);
        assertThat(
                OpTest.dot(program.read(instance.outputs().get(i)), target)
                    / OpTest.dot(target, target))
            .isCloseTo(1, within(1e-4));
      }
    }
  }

  @Test
  void fullPrecisionSessionsAndMatmulsIgnoreBackendPrecision() {
    try (Backend backend = open("emulated-gpu", Precision.BF16);
        Session rounding = backend.newSession();
        Session full = backend.newFullPrecisionSession()) {
      assertThat(measureError(full, createMatmul(UnaryOperator.identity())))
          .isLessThan(MAX_ERRORS.get(Precision.FP32));
      assertThat(measureError(rounding, createMatmul(LinearOps::keepFullPrecision)))
          .isLessThan(MAX_ERRORS.get(Precision.FP32));
    }
  }

  @ParameterizedTest
  @EnumSource(Precision.class)
  void roundingPreservesGpuNan(Precision precision) {
    Node x = Node.input(Shape.of(3, 16));
    Node product = LinearOps.matmul(x, Node.constant(Tensor.filled(Shape.of(16, 2), 1)));
    float[] values = new float[x.shape().size()];
    values[0] = Float.intBitsToFloat(Integer.MAX_VALUE);
    try (Backend backend = open("emulated-gpu", precision);
        Session session = backend.newSession()) {
      Program program = session.compile(Graph.of(product));
      program.write(x, values);
      program.run();
      assertThat(program.read(product).get(0)).isNaN();
      assertThat(program.read(product).get(2)).isZero();
    }
  }

  private static OpCase createMatmul(UnaryOperator<Node> wrap) {
    return new OpCase(
        "matmul",
        List.of(Shape.of(19, 45), Shape.of(45, 21)),
        x -> wrap.apply(LinearOps.matmul(x.get(0), x.get(1))));
  }

  private static boolean hasTensorCores(String name) {
    try (Backend backend = open(name, Precision.TF32)) {
      return backend.description().contains("tf32");
    }
  }

  private static Backend open(String name, Precision precision) {
    return Backends.open(name, BackendOptions.defaults().withPrecision(precision));
  }

  private static double measureError(Session session, OpCase opCase) {
    OpCase.Instance instance = opCase.instantiate();
    List<Tensor> expected =
        OpTest.evaluate("reference", 1, instance, List.of(opCase.sampleInputs(2)));
    Program program = instance.compile(session);
    instance.run(program, opCase.sampleInputs(2));
    return IntStream.range(0, expected.size())
        .mapToDouble(i ->
            OpTest.computeRelativeError(program.read(instance.outputs().get(i)), expected.get(i)))
        .max()
        .orElseThrow();
  }
}

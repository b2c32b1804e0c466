package rectiflow.nn.layer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import rectiflow.core.autodiff.Gradients;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** Compares a layer with its definition in double precision. */
final class LayerAssertions {
  /** A layer's flattened output as a function of its flattened arguments. */
  interface Definition {
    double[] evaluate(double[][] arguments);
  }

  private static final double STEP = 1e-6;

  private LayerAssertions() {}

  static Tensor sampleNormal(Shape shape, long seed, double scale) {
    RandomStream random = RandomStream.of(seed, "test");
    return Tensor.generate(shape, i -> scale * random.normal(i));
  }

  /**
   * Checks the output, and each variable's gradient against central differences of the definition.
   */
  static void assertMatchesDefinition(
      Node output, List<Node> variables, List<Tensor> values, Definition definition) {
    Tensor outputGradient = sampleNormal(output.shape(), -1, 1);
    List<Node> gradients = Gradients.computeVjp(output, Node.constant(outputGradient), variables);
    double[][] arguments = values.stream().map(LayerAssertions::toDoubles).toArray(double[][]::new);
    try (Backend backend = Backends.open("cpu", 1);
        Session session = backend.newSession()) {
      for (int i = 0; i < variables.size(); i++) {
        session.write(variables.get(i), values.get(i));
      }
      assertClose("output", evaluate(session, output), definition.evaluate(arguments));
      for (int i = 0; i < variables.size(); i++) {
        assertClose(
            "gradient " + i,
            evaluate(session, gradients.get(i)),
            differentiate(definition, arguments, arguments[i], outputGradient));
      }
    }
  }

  private static Tensor evaluate(Session session, Node node) {
    Program program = session.compile(Graph.of(node));
    program.run();
    return program.read(node);
  }

  private static double[] differentiate(
      Definition definition, double[][] arguments, double[] argument, Tensor outputGradient) {
    double[] gradient = new double[argument.length];
    for (int i = 0; i < argument.length; i++) {
      double original = argument[i];
      argument[i] = original + STEP;
      double[] upper = definition.evaluate(arguments);
      argument[i] = original - STEP;
      double[] lower = definition.evaluate(arguments);
      argument[i] = original;
      for (int j = 0; j < upper.length; j++) {
        gradient[i] += outputGradient.get(j) * (upper[j] - lower[j]) / (2 * STEP);
      }
    }
    return gradient;
  }

  private static void assertClose(String name, Tensor actual, double[] expected) {
    double scale = Arrays.stream(expected).map(Math::abs).max().orElseThrow();
    assertThat(toDoubles(actual)).as(name).containsExactly(expected, within(2e-5 * scale));
  }

  private static double[] toDoubles(Tensor tensor) {
    return IntStream.range(0, tensor.shape().size()).mapToDouble(tensor::get).toArray();
  }
}

package rectiflow.nn.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import rectiflow.core.autodiff.Gradients;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.nn.layer.Parameter;
import rectiflow.nn.layer.ParameterSet;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.optim.Adam;
import rectiflow.nn.optim.GradientClipping;
import rectiflow.nn.optim.Optimizer;
import rectiflow.nn.weights.Safetensors;
import rectiflow.nn.weights.Weights;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectMapper;

/** Against PyTorch in float64, from the files that {@code benchmarks/peer/fixtures.py} writes. */
class PyTorchParityTest {
  private static final double TOLERANCE = 1e-4;

  /**
   * In full-size networks, Adam's steps amplify rounding errors, as they do in PyTorch's float32.
   */
  private static final double LOSS_TOLERANCE =
      System.getProperty("parity.fixtures") == null ? TOLERANCE : 1e-3;

  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Path FIXTURES =
      Path.of(System.getProperty("parity.fixtures", "src/test/resources/parity"));

  /** A network with the fixture's weights and batch, in a session. */
  private static final class Fixture implements AutoCloseable {
    final Weights tensors;
    final Backend backend = Backend.best();
    final Session session = backend.newSession();
    final Network network;
    final ParameterSet parameters;
    final Node x;

    Fixture(String name) throws IOException {
      tensors = Safetensors.read(FIXTURES.resolve(name + ".safetensors"));
      x = Node.constant(tensors.get("x"));
      int classes = Integer.parseInt(tensors.metadata().get("classes"));
      int width = Integer.parseInt(tensors.metadata().get("width"));
      Shape shape = x.shape().dropBatchAxis();
      network =
          switch (JSON.readValue(tensors.metadata().get("model"), String.class)) {
            case "mlp" -> new Mlp(shape, classes, width);
            case "classic" -> new ClassicUNet(shape, classes, width);
            default ->
                new UNet(
                    shape,
                    classes,
                    width,
                    parseConfig(JSON.readTree(tensors.metadata().get("structure"))));
          };
      parameters = network.parameters();
      parameters.load(new Weights(getTensorsWithPrefix("weights/"), Set.of(), Map.of()), session);
    }

    Map<String, Tensor> getTensorsWithPrefix(String prefix) {
      return tensors.tensors().keySet().stream()
          .filter(name -> name.startsWith(prefix))
          .collect(Collectors.toMap(name -> name.substring(prefix.length()), tensors::get));
    }

    Node buildVelocity(Scope scope) {
      Shape column = Shape.of(x.shape().dim(0), 1);
      return network.velocity(
          scope,
          x,
          Node.constant(tensors.get("time").reshape(column)),
          Node.constant(tensors.get("label").reshape(column)));
    }

    Node buildLoss(Scope scope) {
      return buildVelocity(scope)
          .minus(Node.constant(tensors.get("target")))
          .square()
          .meanTo(Shape.SCALAR);
    }

    Program run(Graph graph) {
      Program program = session.compile(graph);
      program.run();
      return program;
    }

    @Override
    public void close() {
      session.close();
      backend.close();
    }
  }

  private static UNet.Config parseConfig(JsonNode fields) {
    IntFunction<List<Integer>> list =
        index -> fields.get(index).valueStream().map(JsonNode::asInt).toList();
    return new UNet.Config(list.apply(0), fields.get(1).asInt(), list.apply(2), 0);
  }

  static Stream<String> fixtures() {
    return Stream.of(
        "classic-conditional",
        "classic-time-only",
        "mlp-conditional",
        "mlp-time-only",
        "unet-conditional",
        "unet-time-only");
  }

  @ParameterizedTest
  @MethodSource("fixtures")
  void outputsAndStatisticsMatch(String name) throws IOException {
    try (Fixture fixture = new Fixture(name)) {
      Node inference = fixture.buildVelocity(Scope.inference(fixture.parameters));
      Scope scope = Scope.training(fixture.parameters);
      Node training = fixture.buildVelocity(scope);
      Program program = fixture.run(new Graph(List.of(inference, training), scope.statistics()));
      assertClose("inference", program.read(inference), fixture.tensors.get("inference"), 0);
      assertClose("training", program.read(training), fixture.tensors.get("training"), 0);
      Weights after = fixture.parameters.read(fixture.session::read);
      fixture
          .getTensorsWithPrefix("statistics/")
          .forEach(
              (statistic, expected) -> assertClose(statistic, after.get(statistic), expected, 0));
    }
  }

  @ParameterizedTest
  @MethodSource("fixtures")
  void allGradientsMatch(String name) throws IOException {
    try (Fixture fixture = new Fixture(name)) {
      List<Parameter> trained =
          fixture.parameters.getAll().stream()
              .filter(parameter -> parameter.role() == Parameter.Role.TRAINED)
              .toList();
      List<Node> sources =
          Stream.concat(trained.stream().map(Parameter::variable), Stream.of(fixture.x)).toList();
      List<Node> gradients =
          Gradients.of(fixture.buildLoss(Scope.training(fixture.parameters)), sources);
      Program program = fixture.run(new Graph(gradients, List.of()));

      Map<String, Tensor> expected = fixture.getTensorsWithPrefix("gradients/");
      assertThat(trained)
          .extracting(Parameter::name)
          .containsExactlyInAnyOrderElementsOf(expected.keySet());
      double maxNorm =
          expected.values().stream()
              .mapToDouble(PyTorchParityTest::computeNorm)
              .max()
              .orElseThrow();
      for (int i = 0; i < trained.size(); i++) {
        Parameter parameter = trained.get(i);
        Tensor expectedGradient = expected.get(parameter.name());
        // A norm cancels the preceding bias, and relative error is undefined for a zero gradient.
        double minNorm = computeNorm(expectedGradient) < 1e-10 ? maxNorm / 10 : 0;
        assertClose(
            parameter.name(),
            parameter.toFileLayout(program.read(gradients.get(i))),
            expectedGradient,
            minNorm);
      }
      assertClose("x", program.read(gradients.getLast()), fixture.tensors.get("x-gradient"), 0);
    }
  }

  @ParameterizedTest
  @MethodSource("fixtures")
  void adamLossesMatch(String name) throws IOException {
    assertLosses(name, "adam", 0, gradients -> gradients);
  }

  @ParameterizedTest
  @MethodSource("fixtures")
  void clippedAdamWLossesMatch(String name) throws IOException {
    assertLosses(
        name, "adamw-clipped", 0.5, gradients -> GradientClipping.clipByNorm(gradients, 0.25));
  }

  private static void assertLosses(
      String name, String key, double decay, UnaryOperator<List<Node>> clip) throws IOException {
    try (Fixture fixture = new Fixture(name)) {
      Node loss = fixture.buildLoss(Scope.training(fixture.parameters));
      List<Node> weights = fixture.parameters.getTrainableVariables();
      Optimizer.Updates step =
          new Adam(0.9, 0.999, decay)
              .step(weights, clip.apply(Gradients.of(loss, weights)), Node.constant(1e-3));
      Program program =
          fixture.session.compile(
              new Graph(
                  List.of(loss),
                  Stream.concat(step.weights().stream(), step.state().stream()).toList()));
      assertThat(fixture.tensors.get(key).shape().size()).isEqualTo(10);
      for (float expected : fixture.tensors.get(key).toArray()) {
        program.run();
        assertThat(program.read(loss).get(0))
            .isCloseTo(expected, withinPercentage(100 * LOSS_TOLERANCE));
      }
    }
  }

  private static void assertClose(String name, Tensor actual, Tensor expected, double minNorm) {
    assertThat(actual.shape()).as(name).isEqualTo(expected.shape());
    Tensor difference = Tensor.generate(actual.shape(), i -> actual.get(i) - expected.get(i));
    assertThat(computeNorm(difference) / Math.max(minNorm, computeNorm(expected)))
        .as(name)
        .isLessThan(TOLERANCE);
  }

  private static double computeNorm(Tensor tensor) {
    return Math.sqrt(
        IntStream.range(0, tensor.shape().size())
            .mapToDouble(i -> Math.pow(tensor.get(i), 2))
            .sum());
  }
}

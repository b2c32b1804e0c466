package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import rectiflow.core.autodiff.Gradients;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.Backends;
import rectiflow.core.backend.Precision;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.nn.layer.Parameter;
import rectiflow.nn.layer.ParameterSet;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.model.ClassicUNet;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;
import rectiflow.nn.model.UNet;

/** Every network's output and gradients on the tornado backend, against the cpu backend. */
class DeviceGradientTest {
  private static final int BATCH_SIZE = 3;
  private static final Map<Precision, Double> MAX_ERRORS =
      Map.of(Precision.FP32, 1e-4, Precision.TF32, 1e-2, Precision.BF16, 8e-2);

  static Stream<Arguments> listNetworksAndDevices() {
    Shape image = Shape.of(2, 8, 12);
    return Stream.of(
            new ClassicUNet(image, 3, 9),
            new UNet(image, 3, 6, new UNet.Config(List.of(1, 4), 1, List.of(1), 0)),
            new Mlp(Shape.of(5), 3, 37))
        .flatMap(network ->
            Stream.concat(
                Stream.of(
                    Arguments.of(network, "emulated", Precision.FP32),
                    Arguments.of(network, "emulated-gpu", Precision.TF32),
                    Arguments.of(network, "emulated-gpu", Precision.BF16)),
                Stream.of(Precision.values())
                    .filter(_ -> Boolean.getBoolean("rectiflow.hasTornado"))
                    .map(precision -> Arguments.of(network, "tornado", precision))));
  }

  @ParameterizedTest
  @MethodSource("listNetworksAndDevices")
  void outputAndGradientsMatchTheCpuBackend(Network network, String name, Precision precision) {
    ParameterSet parameters = new ParameterSet();
    Node x = createConstant(network.shape().batch(BATCH_SIZE), "x");
    Node time = Node.constant(Tensor.generate(Shape.of(BATCH_SIZE, 1), i -> 0.1 + 0.3 * i));
    Node label = Node.constant(Tensor.generate(Shape.of(BATCH_SIZE, 1), i -> i));
    Node output = network.velocity(Scope.training(parameters), x, time, label);
    List<Node> results = new ArrayList<>(List.of(output));
    results.addAll(
        Gradients.of(
            output.minus(x).square().sumTo(Shape.SCALAR), parameters.getTrainableVariables()));

    List<Tensor> expected = evaluate(Backends.open("cpu", 2), parameters, results);
    List<Tensor> actual =
        evaluate(
            Backends.open(name, BackendOptions.defaults().withPrecision(precision)),
            parameters,
            results);
    // A bias before a norm has a true gradient of 0, so its error counts against a typical norm.
    double minNorm =
        0.02
            * expected.stream()
                .mapToDouble(value -> measureNorm(value.shape(), value::get))
                .average()
                .orElseThrow();
    for (int i = 0; i < results.size(); i++) {
      Tensor target = expected.get(i);
      Tensor value = actual.get(i);
      double norm = Math.max(minNorm, measureNorm(target.shape(), target::get));
      assertThat(measureNorm(target.shape(), j -> value.get(j) - target.get(j)) / norm)
          .as("result %d", i)
          .isLessThan(MAX_ERRORS.get(precision));
    }
  }

  /** The weights are random, since zero-initialized layers would hide most gradients. */
  private static List<Tensor> evaluate(
      Backend backend, ParameterSet parameters, List<Node> results) {
    try (backend;
        Session session = backend.newSession()) {
      for (Parameter parameter : parameters.getAll()) {
        Shape shape = parameter.variable().shape();
        double scale = shape.rank() < 2 ? 0.5 : Math.sqrt((double) shape.dim(-1) / shape.size());
        RandomStream random = RandomStream.of(1, parameter.name());
        session.write(parameter.variable(), Tensor.generate(shape, i -> scale * random.normal(i)));
      }
      Program program = session.compile(new Graph(results, List.of()));
      program.run();
      return results.stream().map(program::read).toList();
    }
  }

  private static Node createConstant(Shape shape, String purpose) {
    return Node.constant(Tensor.generate(shape, RandomStream.of(0, purpose)::normal));
  }

  private static double measureNorm(Shape shape, IntToDoubleFunction valueAt) {
    return Math.sqrt(
        IntStream.range(0, shape.size()).mapToDouble(valueAt).map(value -> value * value).sum());
  }
}

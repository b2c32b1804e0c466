package rectiflow.nn.model;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.nn.layer.ParameterSet;
import rectiflow.nn.layer.Scope;

class UNetTest {
  @Test
  void cifarNetworkHasPublishedParameterCount() {
    UNet network =
        new UNet(
            Shape.of(3, 32, 32), 0, 128, new UNet.Config(List.of(1, 2, 2, 2), 2, List.of(1), 0.1));
    assertThat(network.parameters().countTrainableValues()).isEqualTo(35_746_307);
  }

  @ParameterizedTest
  @CsvSource({"1, 1, 1", "5, 3, 2", "2, 13, 1"})
  void initialOutputIsZeroForAnyShape(int channels, int height, int width) {
    UNet network = new UNet(Shape.of(channels, height, width), 2, 4, UNet.Config.DEFAULT);
    ParameterSet parameters = network.parameters();
    Node x = Node.constant(Tensor.generate(network.shape().batch(2), Math::sin));
    Node column = Node.constant(Tensor.of(Shape.of(2, 1), 0, 1));
    Node velocity = network.velocity(Scope.inference(parameters), x, column, column);
    try (Backend backend = Backend.best();
        Session session = backend.newSession()) {
      parameters.load(parameters.initialize(0), session);
      Program program = session.compile(Graph.of(velocity));
      program.run();
      assertThat(program.read(velocity)).isEqualTo(Tensor.filled(x.shape(), 0));
    }
  }
}

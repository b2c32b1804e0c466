package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.ClassicUNet;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;
import rectiflow.nn.model.UNet;
import rectiflow.nn.optim.Schedule;

class BatchInvarianceTest {
  static Stream<Network> networks() {
    return Stream.of(
        new UNet(Shape.of(3, 38, 30), 3, 32, new UNet.Config(List.of(1, 2), 1, List.of(), 0)),
        // Its one head of attention sums over more pixels than one GEMM block holds.
        new UNet(Shape.of(1, 21, 22), 3, 8, new UNet.Config(List.of(1), 1, List.of(), 0)),
        new ClassicUNet(Shape.of(1, 20, 20), 3, 24),
        new Mlp(Shape.of(5), 3, 300));
  }

  @ParameterizedTest
  @MethodSource("networks")
  void sampleIsBitwiseIdenticalAcrossBatchSizesAndThreadCounts(Network network) {
    Dataset data =
        Dataset.of(
            Tensor.generate(network.shape().batch(3), RandomStream.of(0, "data")::uniform),
            new int[] {0, 1, 2});
    try (Backend one = Backends.open("cpu", 1);
        Backend three = Backends.open("cpu", 3)) {
      Flow flow =
          Flow.training(network)
              .batch(2)
              .schedule(Schedule.constant())
              .fit(data, Budget.steps(3), one);
      Tensor alone = flow.sampler().seed(0).solver(Solver.euler(2)).batch(1).draw(9);
      Flow threaded = new Flow(network, flow.weights(), flow.formulation(), three);
      for (int batch : new int[] {2, 9}) {
        assertThat(
                threaded.sampler().seed(0).solver(Solver.euler(2)).batch(batch).draw(9).toArray())
            .isEqualTo(alone.toArray());
      }
    }
  }
}

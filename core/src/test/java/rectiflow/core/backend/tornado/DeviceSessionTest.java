package rectiflow.core.backend.tornado;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.LinearOps;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

class DeviceSessionTest {
  private final EmulatedDevice device = new EmulatedDevice(EmulatedDevice.PORTABLE, true);

  private static Backend open(Device device) {
    return new TornadoBackend(device, BackendOptions.defaults());
  }

  private static EmulatedDevice createDevice(
      long memoryBytes, int maxBufferSize, boolean hasTensorCores, boolean isGpu) {
    return new EmulatedDevice(
        new DeviceLimits(memoryBytes, maxBufferSize, 8192, 8, hasTensorCores), isGpu);
  }

  @Test
  void programsShareVariablesWithoutTransfers() {
    Node count = Node.variable(Shape.SCALAR);
    Node doubled = count.times(2);
    try (Session session = open(device).newSession()) {
      Program increment =
          session.compile(new Graph(List.of(), List.of(new Graph.Update(count, count.plus(1)))));
      Program show = session.compile(Graph.of(doubled));
      int transferCount = device.transferCount;
      for (int i = 0; i < 5; i++) {
        increment.run();
        show.run();
      }
      assertThat(show.read(doubled).get(0)).isEqualTo(10);
      assertThat(device.transferCount).isEqualTo(transferCount);
    }
  }

  @Test
  void aRepeatedPlanReusesItsExecutableButNoneOfItsValues() {
    try (Backend backend = open(device)) {
      for (int amount = 1; amount <= 3; amount++) {
        Node total = Node.variable(Shape.of(2));
        try (Session session = backend.newSession()) {
          session
              .compile(
                  new Graph(
                      List.of(),
                      List.of(
                          new Graph.Update(
                              total,
                              total.plus(Node.constant(Tensor.filled(total.shape(), amount)))))))
              .run();
          assertThat(session.read(total).toArray()).containsOnly(amount);
        }
        assertThat(device.executableCount).isEqualTo(1);
      }
    }
    assertThat(device.executableCount).isZero();
    assertThat(device.segmentCount).isZero();
  }

  @Test
  void variablesAndTemporariesSpanSeveralSegments() {
    Shape shape = Shape.of(10, 10);
    List<Node> variables = Stream.generate(() -> Node.variable(shape)).limit(5).toList();
    Node sum =
        variables.stream()
            .map(variable -> LinearOps.matmul(variable.plus(1), variable.plus(2)))
            .reduce(Node::plus)
            .orElseThrow();
    EmulatedDevice small = createDevice(1 << 20, 256, false, true);
    try (Session session = open(small).newSession()) {
      IntStream.range(0, variables.size())
          .forEach(i -> session.write(variables.get(i), Tensor.filled(shape, i)));
      Program program = session.compile(Graph.of(sum));
      program.run();
      assertThat(program.read(sum).toArray())
          .containsOnly(10 * (1 * 2 + 2 * 3 + 3 * 4 + 4 * 5 + 5 * 6));
      assertThat(small.segmentCount).isGreaterThan(6);
    }
  }

  @Test
  void idleExecutablesAreEvictedUnderMemoryPressure() {
    try (Backend backend = open(createDevice(1 << 14, 1 << 12, false, true))) {
      for (int size = 3000; size < 3003; size++) {
        Node variable = Node.variable(Shape.of(size));
        try (Session session = backend.newSession()) {
          session
              .compile(new Graph(List.of(), List.of(new Graph.Update(variable, variable.plus(1)))))
              .run();
          assertThat(session.read(variable).toArray()).containsOnly(1);
        }
      }
    }
  }

  @Test
  void theBestDeviceIsAGpuWithTensorCoresAndThenTheMostMemory() {
    Device best = createDevice(8, 1, true, true);
    assertThat(
            TornadoProvider.selectBest(
                List.of(
                    createDevice(99, 1, false, false),
                    createDevice(9, 1, false, true),
                    best,
                    createDevice(7, 1, true, true))))
        .isSameAs(best);
  }

  @Test
  void processesTakeOnlyDevicesEqualToTheBest() {
    Device weak = createDevice(1, 1, false, true);
    assertThat(TornadoProvider.findEqualToBest(List.of(weak, device, weak, device)))
        .containsExactly(1, 3);
    assertThat(TornadoProvider.findEqualToBest(List.of())).isEmpty();
  }
}

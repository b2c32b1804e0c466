package rectiflow.core.backend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import rectiflow.core.InvalidInputException;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.KernelSpec;
import rectiflow.core.graph.LinearOps;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

class SessionTest {
  private static final Shape SHAPE = Shape.of(3);

  @ParameterizedTest
  @MethodSource("rectiflow.core.backend.TestedBackends#names")
  void programsShareVariablesAndSessionsDoNot(String name) {
    Node total = Node.variable(SHAPE);
    Node amount = Node.input(SHAPE);
    Node doubled = total.times(2);
    try (Backend backend = TestedBackends.open(name, 2);
        Session session = backend.newSession();
        Session other = backend.newSession()) {
      Program add =
          session.compile(
              new Graph(List.of(), List.of(new Graph.Update(total, total.plus(amount)))));
      Program reader = session.compile(Graph.of(doubled));
      add.write(amount, new float[] {1, 2, 3});
      add.run();
      add.run();
      reader.run();
      assertThat(reader.read(doubled).toArray()).containsExactly(4, 8, 12);
      assertThat(other.read(total).toArray()).containsOnly(0);
    }
  }

  @ParameterizedTest
  @MethodSource("rectiflow.core.backend.TestedBackends#names")
  void inputsWrittenDuringARunApplyOnlyToLaterRuns(String name) {
    Node large = Node.input(Shape.of(40_004));
    Node small = Node.input(Shape.SCALAR);
    Node sum = large.plus(small);
    try (Backend backend = TestedBackends.open(name, 2);
        Session session = backend.newSession()) {
      Program program = session.compile(Graph.of(sum));
      for (int run = 0; run < 5; run++) {
        int next = run + 1;
        program.run(() -> {
          program.write(large, Tensor.generate(large.shape(), i -> next * i).toArray());
          program.write(small, new float[] {next});
        });
        assertThat(program.read(sum))
            .isEqualTo(Tensor.generate(large.shape(), i -> (next - 1) * (i + 1)));
      }
      program.run();
      program.run();
      assertThat(program.read(sum)).isEqualTo(Tensor.generate(large.shape(), i -> 5 * (i + 1)));
    }
  }

  @ParameterizedTest
  @MethodSource("rectiflow.core.backend.TestedBackends#names")
  void closedSessionThrowsOnRun(String name) {
    try (Backend backend = TestedBackends.open(name, 2)) {
      Session session = backend.newSession();
      Program program = session.compile(Graph.of(Node.input(SHAPE).gelu()));
      session.close();
      assertThatThrownBy(program::run)
          .isInstanceOf(IllegalStateException.class)
          .hasMessageContaining("closed");
    }
  }

  @ParameterizedTest
  @MethodSource("rectiflow.core.backend.TestedBackends#names")
  void graphLargerThanMemoryIsRejected(String name) {
    List<Node> huge =
        IntStream.range(0, 4000)
            .mapToObj(i -> Node.constant(i).broadcastTo(Shape.of(2_000_000_000)))
            .toList();
    try (Backend backend = TestedBackends.open(name, 2);
        Session session = backend.newSession()) {
      assertThatThrownBy(() -> session.compile(new Graph(huge, List.of())))
          .isInstanceOf(InvalidInputException.class)
          .hasMessageContaining("smaller batch");
    }
  }

  @ParameterizedTest
  @MethodSource("rectiflow.core.backend.TestedBackends#names")
  void longProgramStillRunsAfterAnotherSessionCloses(String name) {
    Node state = Node.variable(Shape.of(2, 2));
    Node next = state;
    for (int i = 0; i < 160; i++) {
      next = next.plus(1).permute(1, 0);
    }
    try (Backend backend = TestedBackends.open(name, 2);
        Session session = backend.newSession()) {
      Program program =
          session.compile(new Graph(List.of(), List.of(new Graph.Update(state, next))));
      program.run();
      try (Session temporary = backend.newSession()) {
        temporary.compile(Graph.of(state.gelu())).run();
      }
      program.run();
      assertThat(session.read(state).toArray()).containsOnly(320);
    }
  }

  @ParameterizedTest
  @MethodSource("rectiflow.core.backend.TestedBackends#names")
  void weightUpdatesInvalidatePackedWeights(String name) {
    KernelSpec same = new KernelSpec(3, 1, 1);
    Node convWeight = Node.variable(Shape.of(3, 3, 32, 32));
    Node image = Node.constant(1).broadcastTo(Shape.of(1, 8, 8, 32));
    for (KernelSpec kernel : List.of(same, new KernelSpec(3, 2, 1))) {
      Node corner =
          LinearOps.convolve(image, convWeight, kernel, kernel)
              .reshape(Shape.of(kernel.computeOutputSize(8) * kernel.computeOutputSize(8) * 32))
              .slice(0, 0, 1);
      try (Backend backend = TestedBackends.open(name, 2);
          Session session = backend.newSession()) {
        Program reader = session.compile(Graph.of(corner));
        Program incrementer =
            session.compile(
                new Graph(List.of(), List.of(new Graph.Update(convWeight, convWeight.plus(1)))));
        for (int weight : new int[] {1, 5}) {
          session.write(convWeight, Tensor.filled(convWeight.shape(), weight));
          reader.run();
          assertThat(reader.read(corner).get(0)).isCloseTo(4 * 32 * weight, within(0.01f));
          incrementer.run();
          reader.run();
          assertThat(reader.read(corner).get(0)).isCloseTo(4 * 32 * (weight + 1), within(0.01f));
        }
      }
    }
  }

  @Test
  void invalidArgumentsHaveDescriptiveMessages() {
    assertThatThrownBy(() -> Backends.open("quantum", 1))
        .hasMessageContainingAll("quantum", "cpu", "reference");
    assertThatThrownBy(
            () -> Backends.open("cpu", BackendOptions.defaults().withDevice(OptionalInt.of(0))))
        .hasMessageContaining("no device 0");
    assertThatThrownBy(() -> Backends.open("cpu", 0)).hasMessageContaining("threads");
    assertThatThrownBy(() -> Node.input(SHAPE).plus(Node.input(Shape.of(4))))
        .hasMessageContaining("3 and 4 do not broadcast");
    assertThatThrownBy(
            () -> LinearOps.matmul(Node.input(Shape.of(2, 3)), Node.input(Shape.of(2, 3))))
        .hasMessageContaining("cannot multiply");
    assertThatThrownBy(() -> Shape.of(1 << 20, 1 << 20)).hasMessageContaining("exceeds the limit");
    assertThatThrownBy(() -> new Graph.Update(Node.input(SHAPE), Node.input(SHAPE)))
        .hasMessageContaining("cannot assign");
  }
}

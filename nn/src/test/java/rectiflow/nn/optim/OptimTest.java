package rectiflow.nn.optim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;

class OptimTest {
  @Test
  void emaStartsAtFirstWeightsAndWarmsUpToDecay() {
    Node weight = Node.variable(Shape.SCALAR);
    Node next = Node.input(Shape.SCALAR);
    Node updateWeight = Node.input(Shape.SCALAR);
    ExponentialMovingAverage average =
        new ExponentialMovingAverage(List.of(new Graph.Update(weight, next)), updateWeight);
    try (Backend backend = Backend.best();
        Session session = backend.newSession()) {
      Program program = session.compile(new Graph(List.of(), average.updates()));
      program.write(next, new float[] {5});
      program.write(
          updateWeight, new float[] {(float) ExponentialMovingAverage.computeUpdateWeight(0, 0.9)});
      program.run();
      assertThat(session.read(average.getAverage(weight)).get(0)).isEqualTo(5);
      program.write(
          updateWeight,
          new float[] {(float) ExponentialMovingAverage.computeUpdateWeight(100, 0.9)});
      program.write(next, new float[] {15});
      program.run();
      assertThat(session.read(average.getAverage(weight)).get(0)).isCloseTo(6, within(1e-5f));
    }
  }

  @Test
  void emaWarmupIsExactBeyondFloatPrecision() {
    assertThat(ExponentialMovingAverage.computeUpdateWeight((1L << 30) - 9, 1 - 1e-12))
        .isEqualTo(9 * 0x1p-30);
  }

  @Test
  void zeroGateLeavesAdamStateUnchanged() {
    Node weight = Node.variable(Shape.SCALAR);
    Node gate = Node.input(Shape.SCALAR);
    Optimizer.Updates step =
        new Adam(0.9, 0.99, 0.5)
            .step(List.of(weight), List.of(Node.constant(3)), Node.constant(0.25), gate);
    try (Backend backend = Backend.best();
        Session session = backend.newSession()) {
      Program program = session.compile(new Graph(List.of(), step.all()));
      for (float gateValue : new float[] {0, 1, 0}) {
        program.write(gate, new float[] {gateValue});
        program.run();
      }
      // The magnitude of Adam's first update equals the learning rate.
      assertThat(session.read(weight).get(0)).isCloseTo(-0.25f, within(1e-6f));
      assertThat(session.read(step.globalState().get("adam.first_correction")).get(0))
          .isEqualTo(0.1f);
    }
  }

  @Test
  void clippingScalesOnlyGradientsAboveMaxNorm() {
    List<Node> gradients = List.of(Node.constant(3), Node.constant(4));
    List<Node> results =
        Stream.of(1, 10)
            .flatMap(maxNorm -> GradientClipping.clipByNorm(gradients, maxNorm).stream())
            .toList();
    try (Backend backend = Backend.best();
        Session session = backend.newSession()) {
      Program program = session.compile(new Graph(results, List.of()));
      program.run();
      assertThat(results.stream().mapToDouble(node -> program.read(node).get(0)).toArray())
          .containsExactly(new double[] {0.6, 0.8, 3, 4}, within(1e-6));
    }
  }

  @ParameterizedTest
  @CsvSource({"0, 0, 0.01", "49, 0.001, 0.5", "5, 0.05, 0.5", "500, 0.5, 1", "750, 0.75, 0.5"})
  void trapezoidHasWarmupStableAndDecayPhases(long step, double progress, double factor) {
    assertThat(Schedule.trapezoid().factor(step, progress)).isCloseTo(factor, within(1e-12));
  }

  @Test
  void staircaseDecaysOnlyAtStageBoundaries() {
    Schedule schedule = Schedule.staircase(20, 0.1);
    assertThat(schedule.factor(0, 0.049)).isEqualTo(1);
    assertThat(schedule.factor(0, 0.52)).isCloseTo(Math.sqrt(0.1), within(1e-12));
  }
}

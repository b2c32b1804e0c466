package rectiflow.flows.objective;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.Map;
import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import rectiflow.core.autodiff.Gradients;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.nn.layer.Parameter;
import rectiflow.nn.layer.ParameterSet;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.model.Network;

/** The losses and their gradients, against plain arithmetic on the velocity w (x + t). */
class ObjectiveTest {
  private static final double WEIGHT = 0.7;
  private static final double EMA_WEIGHT = 0.4;
  private static final double X = 0.9;
  private static final double TARGET = -0.6;

  private record LinearNetwork(Shape shape, int classes) implements Network {
    @Override
    public Node velocity(Scope scope, Node x, Node time, Node label) {
      return x.plus(time)
          .times(scope.parameter("w", Shape.of(1), Parameter.Initializer.constant(0)));
    }
  }

  private static void assertMatches(
      Objective objective,
      Loss loss,
      double time,
      double remainingTime,
      DoubleUnaryOperator lossAtWeight) {
    ParameterSet parameters = new ParameterSet();
    ParameterSet emaParameters = new ParameterSet();
    Scope scope = Scope.training(parameters);
    Batch batch = Batch.createInputs(new LinearNetwork(Shape.of(1), 0), 1, scope);
    Node value =
        objective
            .computeLosses(
                new LossContext(
                    batch,
                    new LinearNetwork(Shape.of(1), 0),
                    scope,
                    scope.withParameters(emaParameters),
                    loss))
            .sumTo(Shape.SCALAR);
    Node gradient = Gradients.of(value, parameters.getTrainableVariables()).getFirst();
    try (Backend backend = Backends.open("reference", 1);
        Session session = backend.newSession()) {
      Program program = session.compile(Graph.of(value, gradient));
      parameters
          .getTrainableVariables()
          .forEach(w -> session.write(w, Tensor.filled(w.shape(), (float) WEIGHT)));
      emaParameters
          .getTrainableVariables()
          .forEach(w -> session.write(w, Tensor.filled(w.shape(), (float) EMA_WEIGHT)));
      Map.of(
              batch.position(),
              X,
              batch.target(),
              TARGET,
              batch.time(),
              time,
              batch.auxiliary(),
              remainingTime)
          .forEach((input, number) -> program.write(input, new float[] {number.floatValue()}));
      program.run();
      double expectedGradient =
          (lossAtWeight.applyAsDouble(WEIGHT + 1e-6) - lossAtWeight.applyAsDouble(WEIGHT - 1e-6))
              / 2e-6;
      assertThat((double) program.read(value).get(0))
          .isCloseTo(lossAtWeight.applyAsDouble(WEIGHT), withinPercentage(0.005));
      assertThat((double) program.read(gradient).get(0))
          .isCloseTo(expectedGradient, withinPercentage(0.005));
    }
  }

  @Test
  void pseudoHuberLossAndGradientMatchClosedForm() {
    assertMatches(
        new Reflow(),
        Loss.PSEUDO_HUBER,
        0.3,
        0,
        w -> Math.hypot(w * (X + 0.3) - TARGET, 0.00054) - 0.00054);
  }

  @Test
  void distillationDifferentiatesThroughEveryStep() {
    assertMatches(
        new Distillation(2),
        Loss.SQUARED,
        0,
        0,
        w -> {
          double midpoint = X + w * X / 2;
          return Math.pow(midpoint + w * (midpoint + 0.5) / 2 - (X + TARGET), 2);
        });
  }

  @ParameterizedTest
  @CsvSource({"0.1,0.5", "0.499,0.5", "0.5,1"})
  void consistencyTargetsSegmentEndWithEmaWeights(double time, double end) {
    Consistency objective = new Consistency(2);
    double later = Math.min(end, time + Consistency.TIME_GAP);
    double laterX = X + (later - time) * TARGET;
    double networkTime = objective.toNetworkTime(time);
    double laterNetworkTime = end - 0.5 + 0.7 * (later - (end - 0.5));
    double laterVelocity = EMA_WEIGHT * (laterX + laterNetworkTime);
    assertMatches(
        objective,
        Loss.SQUARED,
        networkTime,
        objective.computeAuxiliaryInput(time, 0),
        w -> {
          double velocity = w * (X + networkTime);
          double residual = X + (end - time) * velocity - (laterX + (end - later) * laterVelocity);
          return Math.pow(residual / (end - time), 2)
              + 0.001 * Math.pow(velocity - laterVelocity, 2);
        });
  }
}

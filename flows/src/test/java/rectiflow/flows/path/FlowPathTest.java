package rectiflow.flows.path;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class FlowPathTest {
  static Stream<FlowPath> paths() {
    FlowPath curved =
        FlowPath.of((t, source, data, position) ->
            Arrays.setAll(
                position,
                i ->
                    source[i]
                        + t * t * (data[i] - source[i])
                        + Math.sin(Math.PI * t) * data[1 - i]));
    return Stream.of(
        FlowPath.linear(),
        FlowPath.linear(0.01),
        FlowPath.cosine(),
        FlowPath.variancePreserving(),
        FlowPath.varianceExploding(),
        FlowPath.bridge(0.7),
        curved);
  }

  @ParameterizedTest
  @MethodSource("paths")
  void velocityIsDerivativeOfPosition(FlowPath path) {
    double step = 1e-7;
    for (double time : new double[] {0.002, 0.1, 0.5, 0.83, 0.998}) {
      for (int i = 0; i < 2; i++) {
        double difference =
            (evaluatePoint(path, time + step).position[i]
                    - evaluatePoint(path, time - step).position[i])
                / (2 * step);
        assertThat(evaluatePoint(path, time).velocity[i])
            .isCloseTo(difference, within(1e-6 * Math.max(1, Math.abs(difference))));
      }
    }
  }

  @ParameterizedTest
  @MethodSource("paths")
  void pathConnectsSourceToDataWithFiniteVelocity(FlowPath path) {
    FlowPath.Point start = evaluatePoint(path, 0);
    assertThat(start.position[0] / path.sourceScale()).isCloseTo(start.source[0], within(0.05));
    assertThat(evaluatePoint(path, 1).position[0]).isCloseTo(start.data[0], within(0.02));
    assertThat(
            Stream.of(0, 1)
                .flatMapToDouble(
                    end -> Arrays.stream(evaluatePoint(path, path.clamp(end)).velocity)))
        .allMatch(Double::isFinite);
  }

  @Test
  void diffusionPathsMatchPublishedCoefficients() {
    assertThat(FlowPath.variancePreserving().a().applyAsDouble(0.5))
        .isCloseTo(Math.exp(-2.5375 / 2), within(1e-12));
    assertThat(FlowPath.varianceExploding().s().applyAsDouble(0.5))
        .isCloseTo(Math.sqrt(0.5), within(1e-12));
  }

  @ParameterizedTest
  @EnumSource(Prediction.class)
  void exactPredictionRecoversPathVelocity(Prediction prediction) {
    paths()
        .filter(AffinePath.class::isInstance)
        .forEach(path -> {
          FlowPath.Point point = evaluatePoint(path, 0.4);
          float[] output = new float[2];
          prediction.writeTarget(path, 0.4, point, output, 0);
          assertThat(
                  prediction.computePositionCoefficient(path, 0.4, 50) * point.position[0]
                      + prediction.computeOutputCoefficient(path, 0.4, 50) * output[0])
              .isCloseTo(point.velocity[0], within(1e-5));
        });
  }

  private static FlowPath.Point evaluatePoint(FlowPath path, double time) {
    FlowPath.Point point = new FlowPath.Point(2);
    System.arraycopy(new float[] {0.8f, -1.3f}, 0, point.source, 0, 2);
    System.arraycopy(new float[] {-2, 0.4f}, 0, point.data, 0, 2);
    Arrays.fill(point.noise, 0.9f);
    path.evaluate(time, point);
    return point;
  }
}

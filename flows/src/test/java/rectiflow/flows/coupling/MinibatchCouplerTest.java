package rectiflow.flows.coupling;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.metric.Wasserstein;

class MinibatchCouplerTest {
  private static final RandomStream RANDOM = RandomStream.of(0, "test");

  /** A pairing is optimal exactly when no cycle of swaps lowers its cost. */
  @Property(tries = 60, seed = "6")
  void exactAssignmentHasNoNegativeCycle(
      @ForAll @IntRange(min = 1, max = 140) int count,
      @ForAll @IntRange(min = 1, max = 5) int size,
      @ForAll boolean hasTies) {
    SplittableRandom random = new SplittableRandom(count);
    Supplier<float[]> points =
        () ->
            Tensor.generate(
                    Shape.of(count, size), _ -> hasTies ? random.nextInt(3) : random.nextGaussian())
                .toArray();
    float[] sources = points.get();
    float[] data = points.get();
    int[] partner =
        new MinibatchCoupler(Coupling.optimalTransport(), count, size)
            .pair(sources, data, new int[count], RANDOM, 0);
    assertThat(partner).containsExactlyInAnyOrder(IntStream.range(0, count).toArray());

    double[][] change = new double[count][count];
    for (int i = 0; i < count; i++) {
      for (int j = 0; j < count; j++) {
        change[i][j] =
            distance(data, i, sources, partner[j], size)
                - distance(data, i, sources, partner[i], size)
                + 1e-5;
      }
    }
    for (int via = 0; via < count; via++) {
      for (int i = 0; i < count; i++) {
        for (int j = 0; j < count; j++) {
          change[i][j] = Math.min(change[i][j], change[i][via] + change[via][j]);
        }
      }
    }
    assertThat(IntStream.range(0, count)).allMatch(i -> change[i][i] >= 0);
  }

  @Test
  void oneDimensionalAssignmentMatchesSortedOrder() {
    Tensor first = Tensor.generate(Shape.of(1500, 1), RANDOM::normal);
    Tensor second = Tensor.generate(Shape.of(1500, 1), i -> 5 * RANDOM.uniform(i));
    float[] a = first.toArray();
    float[] b = second.toArray();
    Arrays.sort(a);
    Arrays.sort(b);
    assertThat(Wasserstein.squared(first, second))
        .isCloseTo(
            IntStream.range(0, 1500)
                .mapToDouble(i -> Math.pow(a[i] - b[i], 2))
                .average()
                .orElseThrow(),
            withinPercentage(1e-4));
  }

  @Test
  void assignmentStaysWithinEachClass() {
    // Across classes, the class on the left would take all the sources on the left.
    int[] labels = IntStream.range(0, 60).map(i -> i % 3).toArray();
    float[] data = Tensor.generate(Shape.of(60), i -> 10 * labels[i] + RANDOM.uniform(i)).toArray();
    for (Coupling coupling : List.of(Coupling.optimalTransport(), Coupling.sinkhorn(0.1))) {
      int[] partner =
          new MinibatchCoupler(coupling, 60, 1)
              .pair(
                  Tensor.generate(Shape.of(60), RANDOM::normal).toArray(), data, labels, RANDOM, 0);
      assertThat(Arrays.stream(partner).map(i -> labels[i]).toArray()).isEqualTo(labels);
      assertThat(partner).isNotEqualTo(IntStream.range(0, 60).toArray());
    }
  }

  /** Between standard normals, the entropic plan's covariance is sqrt(1 + (r/4)^2) - r/4. */
  @ParameterizedTest
  @ValueSource(doubles = {1e-5, 0.5, 4})
  void sinkhornSamplesFromEntropicPlan(double regularization) {
    int count = 200;
    int rounds = 20;
    MinibatchCoupler pairing = new MinibatchCoupler(Coupling.sinkhorn(regularization), count, 1);
    double covariance = 0;
    double variance = 0;
    for (int round = 0; round < rounds; round++) {
      float[] sources =
          Tensor.generate(Shape.of(count), RandomStream.of(round, "sources")::normal).toArray();
      float[] data =
          Tensor.generate(Shape.of(count), RandomStream.of(round, "data")::normal).toArray();
      int[] partner = pairing.pair(sources, data, new int[count], RANDOM, (long) round * count);
      for (int i = 0; i < count; i++) {
        covariance += data[i] * sources[partner[i]] / (count * rounds);
        variance += sources[partner[i]] * sources[partner[i]] / (count * rounds);
      }
    }
    assertThat(covariance)
        .isCloseTo(Math.hypot(1, regularization / 4) - regularization / 4, within(0.06));
    assertThat(variance).isCloseTo(1, within(0.06));
  }

  private static double distance(float[] first, int i, float[] second, int j, int size) {
    return IntStream.range(0, size)
        .mapToDouble(axis -> Math.pow(first[i * size + axis] - second[j * size + axis], 2))
        .sum();
  }
}

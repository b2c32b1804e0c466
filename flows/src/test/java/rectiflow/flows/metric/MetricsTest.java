package rectiflow.flows.metric;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;

class MetricsTest {
  private static final Shape IMAGE = Shape.of(1, 8, 8);

  private final Backend backend = Backends.open("cpu", 1);

  @AfterEach
  void close() {
    backend.close();
  }

  /** Four points whose sample covariance is exactly A A^T, for A = (a b; c d). */
  private static Tensor createPoints(double a, double b, double c, double d, double shift) {
    double scale = Math.sqrt(1.5);
    double[] values = {a, c, -a, -c, b, d, -b, -d};
    return Tensor.generate(Shape.of(4, 2), i -> scale * values[i] + shift);
  }

  @Test
  void frechetDistanceMatchesClosedFormForNonCommutingCovariances() {
    // diag(4, 1) and (1 1; 1 2). In the plane, tr sqrt(M) is sqrt(tr M + 2 sqrt(det M)).
    double expected = 2 * 9 + 5 + 3 - 2 * Math.sqrt(6 + 2 * 2);
    assertThat(Frechet.distance(createPoints(2, 0, 0, 1, 0), createPoints(1, 0, 1, 1, 3)))
        .isCloseTo(expected, within(1e-5));
    Tensor singular = createPoints(1, 0, 1, 0, 0);
    assertThat(Frechet.distance(singular, singular)).isCloseTo(0, within(1e-6));
    assertThatThrownBy(() -> Frechet.distance(singular, singular.slice(0, 0, 1)))
        .hasMessageContaining("two or more");
  }

  @Test
  void droppedModeLowersRecallAndOutliersLowerPrecision() {
    Tensor twoModes = Tensor.of(Shape.of(8, 1), 0, 1, 2, 3, 100, 101, 102, 103);
    Tensor oneMode = Tensor.of(Shape.of(4, 1), 0.5f, 1.5f, 2.5f, 3.5f);
    assertThat(Coverage.of(twoModes, oneMode)).isEqualTo(new Coverage(1, 0.5));
    assertThat(Coverage.of(oneMode, twoModes)).isEqualTo(new Coverage(0.5, 1));
  }

  @Test
  void nearestNeighborFindsDuplicatesInEveryBlock() {
    Dataset data =
        Dataset.of(Tensor.generate(Shape.of(2_500, 16), RandomStream.of(0, "data")::normal));
    List<Integer> copied = List.of(3, 1_500, 2_499);
    Tensor copies = data.select(3, copied::get).stackFirst(3);
    List<Nearest> found =
        Nearest.of(Tensor.generate(copies.shape(), i -> copies.get(i) + 0.01), data, backend);
    assertThat(found).extracting(Nearest::index).isEqualTo(copied);
    assertThat(found)
        .allSatisfy(nearest -> assertThat(nearest.distance()).isCloseTo(0.01, within(1e-6)));
  }

  /** Noisy stripes, which are horizontal for even examples and vertical for odd ones. */
  private static Dataset createStripes(long seed) {
    RandomStream noise = RandomStream.of(seed, "stripes");
    return Dataset.of(
        Tensor.generate(
            IMAGE.batch(200),
            i -> 0.6 * ((i / 64 % 2 == 0 ? i / 8 : i) % 2) + 0.4 * noise.uniform(i)),
        IntStream.range(0, 200).map(i -> i % 2).toArray());
  }

  @ParameterizedTest
  @CsvSource({"STRIDED,true", "POOLED,true", "STRIDED,false"})
  void featuresDistinguishHeldOutImagesFromSingleMode(
      FeatureArchitecture architecture, boolean labeled) {
    Dataset data = createStripes(0);
    FeatureNetwork network =
        FeatureNetwork.train(architecture, labeled ? data : data.withoutLabels(), backend, _ -> {});
    Tensor real = network.extractFeatures(data, backend).features();
    FeatureNetwork.Output unseen = network.extractFeatures(createStripes(1), backend);
    Tensor singleMode =
        network.extractFeatures(createStripes(1).select(100, i -> 2 * i), backend).features();
    assertThat(Frechet.distance(real, singleMode))
        .isGreaterThan(100 * Frechet.distance(real, unseen.features()));
    assertThat(unseen.labels())
        .isEqualTo(IntStream.range(0, labeled ? 200 : 0).mapToObj(i -> i % 2).toList());
  }
}

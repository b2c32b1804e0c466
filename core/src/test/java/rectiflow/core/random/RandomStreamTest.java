package rectiflow.core.random;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.Arrays;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.apache.commons.math3.distribution.NormalDistribution;
import org.apache.commons.math3.distribution.RealDistribution;
import org.apache.commons.math3.distribution.UniformRealDistribution;
import org.apache.commons.math3.stat.correlation.PearsonsCorrelation;
import org.apache.commons.math3.stat.inference.ChiSquareTest;
import org.junit.jupiter.api.Test;

class RandomStreamTest {
  private static final int COUNT = 50_000;

  /** The Kolmogorov-Smirnov statistic at a significance level of 0.001. */
  private static final double KS_LIMIT = 1.95 / Math.sqrt(COUNT);

  private final RandomStream stream = RandomStream.of(7, "test");

  @Test
  void numbersFollowTheirDistributions() {
    float[] filled = new float[COUNT];
    stream.fillNormal(0, filled, 0, COUNT);
    assertThat(computeKsStatistic(new UniformRealDistribution(), sampleValues(stream::uniform)))
        .isLessThan(KS_LIMIT);
    assertThat(computeKsStatistic(new NormalDistribution(), sampleValues(stream::normal)))
        .isLessThan(KS_LIMIT);
    assertThat(computeKsStatistic(new NormalDistribution(), sampleValues(i -> filled[i])))
        .isLessThan(KS_LIMIT);
  }

  @Test
  void seedsPurposesAndAdjacentPositionsAreUncorrelated() {
    double[] base = sampleValues(stream::normal);
    List<IntToDoubleFunction> others =
        List.of(
            RandomStream.of(8, "test")::normal,
            RandomStream.of(7, "tesu")::normal,
            i -> stream.normal(i + 1));
    assertThat(others)
        .allSatisfy(other ->
            assertThat(new PearsonsCorrelation().correlation(base, sampleValues(other)))
                .isCloseTo(0, within(4 / Math.sqrt(COUNT))));
  }

  @Test
  void oddCountStaysInBoundsAndMatchesPrefixOfEvenCount() {
    float[] shorter = new float[5];
    float[] longer = new float[4];
    stream.fillNormal(9, shorter, 1, 3);
    stream.fillNormal(9, longer, 0, 4);
    assertThat(shorter).containsExactly(0, longer[0], longer[1], longer[2], 0);
  }

  @Property(tries = 60, seed = "4")
  void eachEpochIsAPermutation(
      @ForAll @IntRange(min = 1, max = 5000) int size,
      @ForAll @IntRange(max = 1_000_000) int epoch) {
    int[] order =
        IntStream.range(0, size)
            .map(i -> stream.shuffled((long) epoch * size + i, size))
            .sorted()
            .toArray();
    assertThat(order).isEqualTo(IntStream.range(0, size).toArray());
  }

  @Test
  void firstIndexOfEpochIsUniform() {
    int size = 10;
    long[] counts = new long[size];
    for (long epoch = 0; epoch < COUNT; epoch++) {
      counts[stream.shuffled(epoch * size, size)]++;
    }
    double[] uniformWeights = new double[size];
    Arrays.fill(uniformWeights, 1);
    assertThat(new ChiSquareTest().chiSquareTest(uniformWeights, counts)).isGreaterThan(0.001);
  }

  private static double computeKsStatistic(RealDistribution distribution, double[] values) {
    Arrays.sort(values);
    return IntStream.range(0, COUNT)
        .mapToDouble(
            i -> Math.abs(distribution.cumulativeProbability(values[i]) - (i + 0.5) / COUNT))
        .max()
        .orElseThrow();
  }

  private static double[] sampleValues(IntToDoubleFunction value) {
    return IntStream.range(0, COUNT).mapToDouble(value).toArray();
  }
}

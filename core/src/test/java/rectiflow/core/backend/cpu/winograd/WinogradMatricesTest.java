package rectiflow.core.backend.cpu.winograd;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.commons.math3.linear.ArrayRealVector;
import org.apache.commons.math3.linear.RealVector;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WinogradMatricesTest {
  @ParameterizedTest
  @CsvSource({"6, 3", "7, 3", "8, 3", "9, 3", "5, 2", "6, 2", "7, 2", "8, 2", "9, 2"})
  void transformsComputeCrossCorrelation(int pointCount, int tapCount) {
    SplittableRandom random = new SplittableRandom(1);
    RealVector inputs = new ArrayRealVector(random.doubles(pointCount).toArray());
    RealVector weight = new ArrayRealVector(random.doubles(tapCount).toArray());
    WinogradMatrices winograd = new WinogradMatrices(pointCount, tapCount);
    RealVector products =
        winograd
            .createWeightTransform()
            .operate(weight)
            .ebeMultiply(winograd.createInputTransform().operate(inputs));
    assertThat(winograd.createOutputTransform().transpose().operate(products).toArray())
        .containsExactly(
            IntStream.rangeClosed(0, pointCount - tapCount)
                .mapToDouble(start -> inputs.getSubVector(start, tapCount).dotProduct(weight))
                .toArray(),
            within(1e-12));

    // The weight gradient is the cross-correlation of the inputs with the output gradient.
    RealVector outputGradient =
        new ArrayRealVector(random.doubles(winograd.outputCount()).toArray());
    RealVector backward =
        winograd
            .createOutputTransform()
            .operate(outputGradient)
            .ebeMultiply(winograd.createInputTransform().operate(inputs));
    assertThat(winograd.createWeightTransform().transpose().operate(backward).toArray())
        .containsExactly(
            IntStream.range(0, tapCount)
                .mapToDouble(tap ->
                    inputs.getSubVector(tap, winograd.outputCount()).dotProduct(outputGradient))
                .toArray(),
            within(1e-12));
  }
}

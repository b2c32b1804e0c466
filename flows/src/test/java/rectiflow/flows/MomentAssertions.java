package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.stream.IntStream;
import org.apache.commons.math3.stat.descriptive.DescriptiveStatistics;
import rectiflow.core.tensor.Tensor;

final class MomentAssertions {
  private MomentAssertions() {}

  /** Asserts the mean and standard deviation to within {@code relativeTolerance * deviation}. */
  static void assertClose(Tensor samples, double mean, double deviation, double relativeTolerance) {
    DescriptiveStatistics statistics =
        new DescriptiveStatistics(
            IntStream.range(0, samples.shape().size()).mapToDouble(samples::get).toArray());
    assertThat(statistics.getMean())
        .as("mean")
        .isCloseTo(mean, within(relativeTolerance * deviation));
    assertThat(statistics.getStandardDeviation())
        .as("deviation")
        .isCloseTo(deviation, within(relativeTolerance * deviation));
  }
}

package rectiflow.apps.data.builtin;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.flows.data.Dataset;

class SyntheticDigitsTest {
  private static final int PIXEL_COUNT = 28 * 28;

  @Test
  void digitsAreDistinctAndNearestNeighbourClassifiesThem() {
    DatasetBundle data = SyntheticDigits.createBundle();
    List<float[]> trainImages =
        IntStream.range(0, 1000).mapToObj(i -> readPixels(data.train(), i)).toList();
    Dataset test = data.test().orElseThrow();
    int correctCount = 0;
    for (int i = 0; i < 200; i++) {
      float[] digit = readPixels(test, i);
      double[] distances =
          trainImages.stream().mapToDouble(other -> computeSquaredDistance(digit, other)).toArray();
      int nearest =
          IntStream.range(0, distances.length)
              .boxed()
              .min(Comparator.comparingDouble(k -> distances[k]))
              .orElseThrow();
      assertThat(distances[nearest]).isPositive();
      correctCount += data.train().label(nearest) == test.label(i) ? 1 : 0;
    }
    assertThat(correctCount).isGreaterThan(185);
  }

  private static float[] readPixels(Dataset data, int index) {
    float[] pixels = new float[PIXEL_COUNT];
    data.read(index, pixels, 0);
    return pixels;
  }

  private static double computeSquaredDistance(float[] a, float[] b) {
    return IntStream.range(0, PIXEL_COUNT).mapToDouble(i -> (a[i] - b[i]) * (a[i] - b[i])).sum();
  }
}

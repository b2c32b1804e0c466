package rectiflow.apps.data;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ImageSizeTest {

  @ParameterizedTest
  @CsvSource({
    "28x28 28x28 500x500, 28x28",
    "3000x4000, 56x72",
    "40x50 90x48 30x30, 40x40",
    "375x500 500x333, 64x64",
    "16x256, 16x256"
  })
  void defaultSizeFollowsMajorityAndIsScaledDown(String sizes, String expected) {
    assertThat(
            ImageSize.chooseDefault(
                Stream.of(sizes.split(" "))
                    .map(size -> ImageSize.parse(size).withChannels(3))
                    .toList()))
        .isEqualTo(ImageSize.parse(expected));
  }
}

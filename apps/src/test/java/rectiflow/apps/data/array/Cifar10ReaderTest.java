package rectiflow.apps.data.array;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LoadingFixture;

class Cifar10ReaderTest extends LoadingFixture {

  @Test
  void readsLabelsPlanesAndClassNamesAndRejectsTruncatedBatch() throws IOException {
    byte[] records = new byte[2 * 3073];
    records[0] = 9;
    records[3073] = 3;
    records[3073 + 1 + 1024] = 51;
    Files.write(directory.resolve("data_batch_1.bin"), records);
    Files.write(directory.resolve("test_batch.bin"), Arrays.copyOf(records, 3073));
    DatasetBundle data = load(directory);
    assertThat(readClassNames(data, data.train())).containsExactly("truck", "cat");
    assertThat(readClassNames(data, data.test().orElseThrow())).containsExactly("truck");
    assertThat(readValues(data)[3072 + 1024]).isEqualTo(0.2f);
    Files.writeString(
        directory.resolve("batches.meta.txt"),
        "j\r\ni\r\nh\r\ng\r\nf\r\ne\r\nd\r\nc\r\nb\r\na\r\n\r\n");
    assertThat(load(directory).classNames()).containsExactly("a", "g");
    Files.write(directory.resolve("data_batch_2.bin"), Arrays.copyOf(records, 4000));
    assertRejected(directory, "data_batch_2.bin is truncated");
  }
}

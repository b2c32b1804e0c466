package rectiflow.apps.data;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import rectiflow.apps.io.MappedFile;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.data.Dataset;

class BufferDatasetTest {
  @TempDir Path directory;

  @Test
  void readsBeyondFourGigabytesWithoutAllocating() throws IOException {
    Path file = directory.resolve("sparse");
    try (RandomAccessFile sparse = new RandomAccessFile(file.toFile(), "rw")) {
      sparse.seek((5L << 30) - 1);
      sparse.write(51);
    }
    Dataset examples = BufferDataset.ofBytes(MappedFile.of(file), Shape.of(1, 32, 32));
    float[] values = new float[1024];
    IntStream.range(0, 100).forEach(_ -> examples.read(examples.size() - 1, values, 0));
    com.sun.management.ThreadMXBean threads =
        (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getCurrentThreadAllocatedBytes();
    for (int i = 0; i < 2_000; i++) {
      examples.read(examples.size() - 1, values, 0);
    }
    assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(16_000);
    assertThat(values).endsWith(0, 0.2f);
  }
}

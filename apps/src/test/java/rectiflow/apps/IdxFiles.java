package rectiflow.apps;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;

/** Writes small IDX datasets for tests. */
public final class IdxFiles {
  private IdxFiles() {}

  public static byte[] encodeIdx(IntUnaryOperator value, int... dims) {
    int size = Arrays.stream(dims).reduce(1, (a, b) -> a * b);
    ByteBuffer bytes = ByteBuffer.allocate(4 + 4 * dims.length + size).putInt(0x0800 + dims.length);
    Arrays.stream(dims).forEach(bytes::putInt);
    IntStream.range(0, size).forEach(i -> bytes.put((byte) value.applyAsInt(i)));
    return bytes.array();
  }

  public static byte[] gzip(byte[] content) throws IOException {
    ByteArrayOutputStream compressed = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(compressed)) {
      out.write(content);
    }
    return compressed.toByteArray();
  }

  /**
   * Writes 12 training and 4 test images of 8x4, with the labels 200, 3 and 10 in round-robin
   * order.
   */
  public static Path writeDataset(Path directory) throws IOException {
    int[] labels = {200, 3, 10};
    Files.createDirectories(directory);
    Files.write(directory.resolve("train-images-idx3-ubyte.gz"), gzip(encodeIdx(i -> i, 12, 8, 4)));
    Files.write(directory.resolve("train-labels-idx1-ubyte"), encodeIdx(i -> labels[i % 3], 12));
    Files.write(directory.resolve("t10k-images-idx3-ubyte"), encodeIdx(i -> 255 - i, 4, 8, 4));
    Files.write(
        directory.resolve("t10k-labels-idx1-ubyte.gz"), gzip(encodeIdx(i -> labels[i % 3], 4)));
    return directory;
  }
}

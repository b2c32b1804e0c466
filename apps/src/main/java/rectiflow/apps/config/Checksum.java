package rectiflow.apps.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.zip.CRC32C;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.flows.data.Dataset;
import rectiflow.nn.weights.Weights;

/** A CRC-32C that detects accidental changes, as fast as the data can be read. */
public final class Checksum {
  private final CRC32C crc = new CRC32C();
  private final ByteBuffer buffer = ByteBuffer.allocate(1 << 14).order(ByteOrder.LITTLE_ENDIAN);

  private Checksum() {}

  /** The checksum of the training examples in their order, with their classes. */
  public static String of(DatasetBundle data) {
    Dataset examples = data.train();
    Checksum checksum = new Checksum();
    checksum.addText(Arrays.toString(examples.shape().dims()));
    data.classNames().forEach(checksum::addText);
    float[] values = new float[examples.shape().size()];
    for (int i = 0; i < examples.size(); i++) {
      examples.read(i, values, 0);
      checksum.addFloats(values);
      checksum.addInt(examples.classes() == 0 ? 0 : examples.label(i));
    }
    return checksum.toString();
  }

  /** The checksum of the tensors and the metadata. */
  public static String of(Weights weights) {
    Checksum checksum = new Checksum();
    weights
        .tensors()
        .forEach((name, tensor) -> {
          checksum.addText(name + Arrays.toString(tensor.shape().dims()));
          checksum.addFloats(tensor.toArray());
        });
    weights.metadata().forEach((key, value) -> checksum.addText(key + "=" + value));
    return checksum.toString();
  }

  private void addText(String text) {
    crc.update((text + "\0").getBytes(UTF_8));
  }

  private void addInt(int value) {
    crc.update(buffer.clear().putInt(value).flip());
  }

  private void addFloats(float[] values) {
    for (int offset = 0; offset < values.length; ) {
      int count = Math.min(values.length - offset, buffer.capacity() / Float.BYTES);
      buffer.clear().asFloatBuffer().put(values, offset, count);
      crc.update(buffer.limit(count * Float.BYTES));
      offset += count;
    }
  }

  @Override
  public String toString() {
    return HexFormat.of().toHexDigits((int) crc.getValue());
  }
}

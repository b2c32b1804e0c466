package rectiflow.apps;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Locale;
import java.util.function.IntBinaryOperator;
import java.util.zip.CRC32;
import java.util.zip.DeflaterOutputStream;
import javax.imageio.ImageIO;

/** Writes small images for tests. */
public final class ImageFiles {
  private ImageFiles() {}

  /** Writes an RGB image in the format that the file's extension names. */
  public static Path write(Path file, int height, int width, IntBinaryOperator colorAtYx)
      throws IOException {
    Files.createDirectories(file.getParent());
    return Files.write(
        file,
        encode(
            file.toString().replaceAll(".*\\.", "").toLowerCase(Locale.ROOT),
            height,
            width,
            colorAtYx));
  }

  public static byte[] encode(String format, int height, int width, IntBinaryOperator colorAtYx)
      throws IOException {
    BufferedImage image = new BufferedImage(width, height, BufferedImage.TYPE_INT_RGB);
    for (int i = 0; i < height * width; i++) {
      image.setRGB(i % width, i / width, colorAtYx.applyAsInt(i / width, i % width));
    }
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ImageIO.write(image, format, out);
    return out.toByteArray();
  }

  /**
   * Encodes a PNG of one hexadecimal {@code row}, with extra {@code chunks} such as "tRNS=0005".
   */
  public static byte[] encodePng(
      int height, int width, int bitDepth, int colorType, String row, String... chunks)
      throws IOException {
    ByteArrayOutputStream file = new ByteArrayOutputStream();
    file.write(HexFormat.of().parseHex("89504e470d0a1a0a"));
    writeChunk(
        file,
        "IHDR",
        ByteBuffer.allocate(13)
            .putInt(width)
            .putInt(height)
            .put((byte) bitDepth)
            .put((byte) colorType)
            .array());
    for (String chunk : chunks) {
      writeChunk(file, chunk.substring(0, 4), HexFormat.of().parseHex(chunk.substring(5)));
    }
    ByteArrayOutputStream compressed = new ByteArrayOutputStream();
    try (OutputStream out = new DeflaterOutputStream(compressed)) {
      out.write(HexFormat.of().parseHex("00" + row));
    }
    writeChunk(file, "IDAT", compressed.toByteArray());
    writeChunk(file, "IEND", new byte[0]);
    return file.toByteArray();
  }

  private static void writeChunk(OutputStream file, String type, byte[] content)
      throws IOException {
    CRC32 checksum = new CRC32();
    checksum.update(type.getBytes(UTF_8));
    checksum.update(content);
    file.write(
        ByteBuffer.allocate(12 + content.length)
            .putInt(content.length)
            .put(type.getBytes(UTF_8))
            .put(content)
            .putInt((int) checksum.getValue())
            .array());
  }
}

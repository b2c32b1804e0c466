package rectiflow.apps.data.image;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.drew.imaging.FileType;
import com.drew.imaging.FileTypeDetector;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.regex.Pattern;
import java.util.zip.CRC32C;
import javax.imageio.ImageIO;
import javax.imageio.ImageReader;
import javax.imageio.stream.ImageInputStream;
import javax.imageio.stream.MemoryCacheImageInputStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.weights.DType;

/**
 * The header of a PNG, JPEG, BMP or GIF file. The format is detected from the content.
 *
 * @param shape the channel count, height and width after applying {@code orientation}
 * @param bitsPerPixel the memory size of a decoded pixel
 * @param isHighBitDepth whether a channel has more than 8 bits
 * @param fingerprint the file's length and checksum
 */
record ImageFile(
    Path path,
    FileType format,
    ExifOrientation orientation,
    Shape shape,
    int bitsPerPixel,
    boolean isHighBitDepth,
    boolean hasAlpha,
    long fingerprint) {
  static final long MAX_PIXELS = 250_000_000;
  static final long MAX_FILE_BYTES = 1_000_000_000;

  private static final Set<FileType> SUPPORTED_FORMATS =
      Set.of(FileType.Png, FileType.Jpeg, FileType.Bmp, FileType.Gif);

  private static final byte APP2_MARKER = (byte) 0xe2;
  private static final byte COMMENT_MARKER = (byte) 0xfe;
  private static final byte[] ICC_SIGNATURE = "ICC_PROFILE".getBytes(UTF_8);

  /** The JPEG reader only warns about these errors, and fills the missing pixels with grey. */
  private static final Pattern DATA_LOSS_WARNING =
      Pattern.compile("(?i)truncated|premature|bad huffman|instead of RST");

  /** Concurrent decodes share half of the heap. */
  private static final int MEMORY_BUDGET_KIB =
      Math.clamp(Runtime.getRuntime().maxMemory() / 2048, 1, Integer.MAX_VALUE);

  private static final Semaphore AVAILABLE_KIB = new Semaphore(MEMORY_BUDGET_KIB, true);

  /** Reads the header of {@code path}. Returns empty for a known but unsupported format. */
  static Optional<ImageFile> readHeader(Path path) throws IOException {
    if (Files.size(path) > MAX_FILE_BYTES) {
      throw new InvalidInputException("%s exceeds the limit of 1 GB for an image", path);
    }
    return decodeWithinBudget(
        path,
        0,
        bytes -> {
          FileType format =
              FileTypeDetector.detectFileType(
                  new BufferedInputStream(new ByteArrayInputStream(bytes)));
          if (format == FileType.Unknown) {
            throw new InvalidInputException("%s is corrupt or is not an image", path);
          }
          return SUPPORTED_FORMATS.contains(format)
              ? Optional.of(
                  applyReader(format, bytes, reader -> parseHeader(path, format, bytes, reader)))
              : Optional.empty();
        });
  }

  private static ImageFile parseHeader(Path path, FileType format, byte[] bytes, ImageReader reader)
      throws IOException {
    boolean isGif = format == FileType.Gif;
    int width = isGif ? GifLogicalScreen.of(reader).width() : reader.getWidth(0);
    int height = isGif ? GifLogicalScreen.of(reader).height() : reader.getHeight(0);
    if ((long) width * height > MAX_PIXELS) {
      throw new InvalidInputException(
          "%s has %,d x %,d pixels, which exceeds the limit of %,d",
          path, height, width, MAX_PIXELS);
    }
    if (width < 1 || height < 1) {
      throw new IOException("no pixels");
    }
    ColorModel model = reader.getImageTypes(0).next().getColorModel();
    ExifOrientation orientation =
        switch (format) {
          case Jpeg -> ExifOrientation.ofJpeg(bytes);
          case Png ->
              new PngChunks(bytes)
                  .getExif()
                  .map(ExifOrientation::ofExif)
                  .orElse(ExifOrientation.UPRIGHT);
          default -> ExifOrientation.UPRIGHT;
        };
    return new ImageFile(
        path,
        format,
        orientation,
        orientation.transformShape(Shape.of(RasterRowReader.countChannels(model), height, width)),
        model.getPixelSize() + (isGif ? Integer.SIZE : 0),
        model.getComponentSize(0) > Byte.SIZE,
        model.hasAlpha(),
        computeFingerprint(bytes));
  }

  /**
   * Decodes the upright image to {@code target}, of 1 or 3 channels, as big-endian uint8 or uint16.
   */
  byte[] decode(Shape target, DType type) throws IOException {
    long decodedBytes = (long) shape.dim(1) * shape.dim(2) * bitsPerPixel / Byte.SIZE;
    long resamplingBytes =
        3L * Float.BYTES * target.dim(1) * (Math.max(shape.dim(1), shape.dim(2)) + target.dim(2));
    return decodeWithinBudget(
        path,
        decodedBytes + resamplingBytes,
        bytes -> {
          if (computeFingerprint(bytes) != fingerprint) {
            throw new InvalidInputException("%s changed while it was being read", path);
          }
          RasterRowReader rows =
              new RasterRowReader(
                  applyReader(format, bytes, this::readPixels),
                  format == FileType.Png ? new PngChunks(bytes).getTransparentGrey() : -1);
          float[] stored =
              Resampler.resize(rows, rows.getShape(), orientation.transformShape(target));
          ByteBuffer result = ByteBuffer.allocate(stored.length * type.bytes());
          for (int i = 0; i < stored.length; i++) {
            float value = Math.clamp(stored[orientation.toStoredIndex(i, target)], 0, 1);
            if (type == DType.U8) {
              result.put((byte) Math.round(value * 255));
            } else {
              result.putChar((char) Math.round(value * 65_535));
            }
          }
          return result.array();
        });
  }

  private BufferedImage readPixels(ImageReader reader) throws IOException {
    reader.addIIOReadWarningListener((_, warning) -> {
      if (DATA_LOSS_WARNING.matcher(warning).find()) {
        throw new IllegalStateException(warning);
      }
    });
    return format == FileType.Gif
        ? GifLogicalScreen.of(reader).compositeFrame(reader.read(0))
        : reader.read(0);
  }

  /**
   * Disables an ICC profile by turning its APP2 segments into comments. Only the JPEG reader would
   * apply a profile, and it fails on one that does not match the colour space.
   */
  private static byte[] disableIccProfile(byte[] jpeg) {
    byte[] copy = jpeg.clone();
    for (int i = 0; i + 4 + ICC_SIGNATURE.length < copy.length; i++) {
      if (copy[i + 1] == APP2_MARKER
          && Arrays.equals(
              copy, i + 4, i + 4 + ICC_SIGNATURE.length, ICC_SIGNATURE, 0, ICC_SIGNATURE.length)) {
        copy[i + 1] = COMMENT_MARKER;
      }
    }
    return copy;
  }

  private static long computeFingerprint(byte[] bytes) {
    CRC32C checksum = new CRC32C();
    checksum.update(bytes);
    return ((long) bytes.length << Integer.SIZE) | checksum.getValue();
  }

  @FunctionalInterface
  private interface Decoder<T, R> {
    R apply(T input) throws IOException;
  }

  /** Reserves memory for the file and {@code extraBytes}, blocking if necessary, and decodes it. */
  private static <R> R decodeWithinBudget(Path path, long extraBytes, Decoder<byte[], R> decoder)
      throws IOException {
    long requiredKib = (3 * Files.size(path) + extraBytes) / 1024;
    if (requiredKib > MEMORY_BUDGET_KIB) {
      throw new InvalidInputException(
          "%s needs %,d MB to decode; set JDK_JAVA_OPTIONS=-Xmx%dm",
          path, requiredKib / 1024, requiredKib / 400);
    }
    AVAILABLE_KIB.acquireUninterruptibly((int) requiredKib);
    try {
      byte[] bytes = Files.readAllBytes(path);
      try {
        return decoder.apply(bytes);
      } catch (InvalidInputException alreadyDescribed) {
        throw alreadyDescribed;
      } catch (IOException | RuntimeException corrupt) {
        // ImageIO readers throw many exception types on corrupt input.
        throw new InvalidInputException("%s is corrupt or truncated", path);
      }
    } finally {
      AVAILABLE_KIB.release((int) requiredKib);
    }
  }

  private static <R> R applyReader(FileType format, byte[] bytes, Decoder<ImageReader, R> decoder)
      throws IOException {
    ImageReader reader = ImageIO.getImageReadersByFormatName(format.getName()).next();
    try (ImageInputStream in =
        new MemoryCacheImageInputStream(
            new ByteArrayInputStream(format == FileType.Jpeg ? disableIccProfile(bytes) : bytes))) {
      reader.setInput(in, true, true);
      return decoder.apply(reader);
    } finally {
      reader.dispose();
    }
  }
}

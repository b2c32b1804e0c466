package rectiflow.apps.data.load;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.lifecycle.AfterProperty;
import net.jqwik.api.lifecycle.BeforeProperty;
import org.apache.commons.io.file.PathUtils;
import rectiflow.apps.IdxFiles;
import rectiflow.apps.data.LoadingFixture;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/**
 * A corrupt file is either rejected with an error that names it or decoded to valid data, with
 * bounded allocation in both cases.
 */
class CorruptDataFileTest {
  enum Format {
    NPY("x.npy", false, () -> readResource("npy/last-fortran-big-uint32.npy")),
    NPZ("x.npz", true, () -> readResource("npy/text-labels.npz")),
    IDX("images-idx3-ubyte", false, () -> IdxFiles.encodeIdx(i -> i, 3, 4, 4)),
    GZIP_IDX(
        "images-idx3-ubyte.gz", true, () -> IdxFiles.gzip(IdxFiles.encodeIdx(i -> i, 3, 4, 4))),
    CIFAR("data_batch_1.bin", false, () -> new byte[3073]),
    PNG("x.png", true, () -> readResource("images/photo.png")),
    JPEG("x.jpg", false, () -> readResource("images/progressive.jpg")),
    CMYK_JPEG("x.jpg", false, () -> readResource("images/cmyk.jpg")),
    BMP("x.bmp", false, () -> readResource("images/palette.bmp")),
    GIF("x.gif", false, () -> readResource("images/transparent.gif"));

    final String name;
    final boolean hasChecksum;
    final Callable<byte[]> content;

    Format(String name, boolean hasChecksum, Callable<byte[]> content) {
      this.name = name;
      this.hasChecksum = hasChecksum;
      this.content = content;
    }
  }

  /** The files are under 4 KB, which Deflate's maximum ratio expands to about 4 MB. */
  private static final long MAX_ALLOCATED_BYTES = 16 << 20;

  /** Allocation is summed over all threads, because images are decoded concurrently. */
  private static final ThreadMXBean THREADS =
      ManagementFactory.getPlatformMXBean(ThreadMXBean.class);

  private Path directory;

  private static byte[] readResource(String name) throws IOException {
    return Files.readAllBytes(LoadingFixture.RESOURCES.resolve(name));
  }

  @BeforeProperty
  void createDirectory() throws IOException {
    directory = Files.createTempDirectory("corrupt");
  }

  @AfterProperty
  void deleteDirectory() throws IOException {
    PathUtils.deleteDirectory(directory);
  }

  @Property(tries = 800, seed = "5")
  void corruptFileIsRejectedOrDecodesToValidData(@ForAll Format format, @ForAll long seed)
      throws Exception {
    SplittableRandom random = new SplittableRandom(seed);
    byte[] bytes = format.content.call();
    for (int changeCount = random.nextInt(1, 4); changeCount > 0; changeCount--) {
      // Corruption has the largest effect in the header, which is at the start.
      bytes[random.nextInt(random.nextBoolean() ? bytes.length : Math.min(bytes.length, 60))] =
          (byte) random.nextInt();
    }
    assertRejectedOrValid(format, bytes, format.hasChecksum);
  }

  @Property(tries = 300, seed = "5")
  void truncatedFileIsRejectedOrDecodesUnchanged(@ForAll Format format, @ForAll long seed)
      throws Exception {
    byte[] complete = format.content.call();
    assertRejectedOrValid(
        format, Arrays.copyOf(complete, new SplittableRandom(seed).nextInt(complete.length)), true);
  }

  @Example
  void idxHeaderDoesNotCauseAllocationOfDeclaredSize() throws Exception {
    byte[] bytes = Format.IDX.content.call();
    ByteBuffer.wrap(bytes).putInt(4, 2_000).putInt(8, 128).putInt(12, 128);
    assertRejectedOrValid(Format.IDX, bytes, true);
    assertRejectedOrValid(Format.GZIP_IDX, IdxFiles.gzip(bytes), true);
  }

  private void assertRejectedOrValid(Format format, byte[] bytes, boolean mustBeUnchanged)
      throws Exception {
    float[] expected = load(format, format.content.call());
    long allocatedBefore = THREADS.getTotalThreadAllocatedBytes();
    try {
      float[] values = load(format, bytes);
      assertThat(Tensor.of(Shape.of(values.length), values).isFinite()).isTrue();
      if (mustBeUnchanged) {
        assertThat(values).isEqualTo(expected);
      }
    } catch (InvalidInputException rejected) {
      assertThat(rejected).hasMessageContaining(format.toString());
    }
    assertThat(THREADS.getTotalThreadAllocatedBytes() - allocatedBefore)
        .as("bytes allocated for a %s file of %d bytes", format, bytes.length)
        .isPositive()
        .isLessThan(MAX_ALLOCATED_BYTES);
  }

  private float[] load(Format format, byte[] bytes) throws IOException {
    Path datasetDirectory = Files.createDirectories(directory.resolve(format.toString()));
    Path file = Files.write(datasetDirectory.resolve(format.name), bytes);
    return LoadingFixture.readValues(
        LoadingFixture.load(
            format.name.startsWith("x.") ? file : datasetDirectory,
            directory.resolve("cache"),
            LoadingFixture.createOptions(true)));
  }
}

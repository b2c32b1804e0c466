package rectiflow.apps.run;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import rectiflow.apps.io.AtomicFile;
import rectiflow.apps.io.MappedFile;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Pairs;
import rectiflow.flows.model.Json;
import rectiflow.flows.schema.Schema;
import tools.jackson.core.JacksonException;

/**
 * A run's pairs on disk, each a label, a start point and an end point as little-endian floats. They
 * are appended in batches, and a manifest that is written after each gives the valid count, so a
 * crash loses at most one batch.
 */
public final class PairFile {
  private static final ValueLayout.OfFloat FLOAT =
      ValueLayout.JAVA_FLOAT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
  private static final int BUFFER_BYTES = 1 << 20;

  /** The pairs that are synced to disk, and the time that generating them took. */
  record Manifest(int count, double seconds, boolean complete, long checksum) {}

  private final Path file;
  private final Path manifestFile;
  private final Schema schema;
  private final int exampleSize;
  private final long pairBytes;
  private CRC32C checksum = new CRC32C();
  private Manifest manifest = new Manifest(0, 0, false, 0);

  private PairFile(RunDirectory run, Schema schema) {
    this.schema = schema;
    file = run.resolve(RunFile.PAIRS);
    manifestFile = run.resolve(RunFile.PAIR_MANIFEST);
    exampleSize = schema.shape().size();
    pairBytes = getPairBytes(exampleSize);
  }

  /** The size of one pair, for examples of {@code exampleSize} values. */
  public static long getPairBytes(int exampleSize) {
    return Float.BYTES * (1 + 2L * exampleSize);
  }

  /** Verifies a run's pairs, if it has any, without writing. */
  public static PairFile open(RunDirectory run, Schema schema) throws IOException {
    PairFile pairs = new PairFile(run, schema);
    if (Files.exists(pairs.manifestFile) && Files.exists(pairs.file)) {
      pairs.verifyChecksum();
    }
    return pairs;
  }

  private void verifyChecksum() throws IOException {
    try {
      manifest =
          Json.convert(Json.MAPPER.readTree(Files.readAllBytes(manifestFile)), Manifest.class);
    } catch (JacksonException _) {
      throw createCorruptionError();
    }
    if (manifest.count < 1 || Files.size(file) < getValidBytes()) {
      throw createCorruptionError();
    }
    checksum = MappedFile.checksum(mapValidBytes());
    if (checksum.getValue() != manifest.checksum) {
      throw createCorruptionError();
    }
  }

  private InvalidInputException createCorruptionError() {
    return new InvalidInputException(
        "the pairs in %s are truncated or corrupt; delete that file to generate them again", file);
  }

  /** The number of stored pairs. */
  public int getCount() {
    return manifest.count;
  }

  /** The time that generating them took. */
  public double getSeconds() {
    return manifest.seconds;
  }

  /** Whether all pairs have been generated. */
  public boolean isComplete() {
    return manifest.complete;
  }

  /** Identifies these pairs. */
  public String getFingerprint() {
    return manifest.count + " with checksum " + Long.toHexString(manifest.checksum);
  }

  private long getValidBytes() {
    return manifest.count * pairBytes;
  }

  /** Appends pairs, overwriting whatever a crash left after the valid ones. */
  public void append(List<Pairs> batches, double totalSeconds, boolean isLast) throws IOException {
    int count = manifest.count;
    float[] values = new float[1 + 2 * exampleSize];
    ByteBuffer buffer = ByteBuffer.allocate((int) pairBytes).order(ByteOrder.LITTLE_ENDIAN);
    try (FileChannel channel =
        FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
      channel.truncate(getValidBytes()).position(getValidBytes());
      OutputStream out =
          new CheckedOutputStream(
              new BufferedOutputStream(Channels.newOutputStream(channel), BUFFER_BYTES), checksum);
      for (Pairs pairs : batches) {
        for (int i = 0; i < pairs.size(); i++, count++) {
          values[0] = pairs.classes() == 0 ? 0 : pairs.label(i);
          pairs.starts().read(i, values, 1);
          pairs.ends().read(i, values, 1 + exampleSize);
          buffer.asFloatBuffer().put(values);
          out.write(buffer.array());
        }
      }
      out.flush();
      channel.force(true);
      Manifest next = new Manifest(count, totalSeconds, isLast, checksum.getValue());
      AtomicFile.writeSynced(
          manifestFile, stream -> stream.write(Json.MAPPER.writeValueAsBytes(next)));
      manifest = next;
    } catch (IOException exception) {
      throw AtomicFile.wrapWriteError(file, exception, "resume the run");
    }
  }

  /** The stored pairs. They are memory-mapped, so the heap never holds them. */
  public Pairs mapPairs() throws IOException {
    MemorySegment bytes = mapValidBytes();
    return new Pairs(new PairView(bytes, 1), new PairView(bytes, 1 + exampleSize));
  }

  private MemorySegment mapValidBytes() throws IOException {
    return MappedFile.of(file).asSlice(0, getValidBytes());
  }

  /** The start points or the end points. */
  private final class PairView implements Dataset {
    private final MemorySegment bytes;
    private final long byteOffset;

    PairView(MemorySegment bytes, long valueOffset) {
      this.bytes = bytes;
      byteOffset = Float.BYTES * valueOffset;
    }

    @Override
    public int size() {
      return (int) (bytes.byteSize() / pairBytes);
    }

    @Override
    public Shape shape() {
      return schema.shape();
    }

    @Override
    public int classes() {
      return schema.classNames().size();
    }

    @Override
    public void read(int index, float[] values, int offset) {
      MemorySegment.copy(bytes, FLOAT, index * pairBytes + byteOffset, values, offset, exampleSize);
    }

    @Override
    public int label(int index) {
      return (int) bytes.get(FLOAT, index * pairBytes);
    }
  }
}

package rectiflow.apps.data.array;

import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.zip.ZipException;
import org.apache.commons.io.IOUtils;
import rectiflow.apps.data.BufferDataset;
import rectiflow.apps.io.DecodedDataCache;
import rectiflow.apps.io.GzipFile;
import rectiflow.apps.io.TypedBuffer;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;

/**
 * An IDX file of unsigned bytes: two zeros, the type, the rank, big-endian sizes, and the values.
 *
 * @param itemShape the array's shape with its first dimension set to 1
 */
record Idx(Shape itemShape, MemorySegment values) {
  private static final int UNSIGNED_BYTE = 0x08;

  /** The maximum compression ratio of Deflate. */
  static final int MAX_COMPRESSION_RATIO = 1032;

  static Idx read(Path file, int rank, DecodedDataCache cache) throws IOException {
    try (DataInputStream in = new DataInputStream(GzipFile.openDecompressed(file))) {
      if (in.readInt() != ((UNSIGNED_BYTE << 8) | rank)) {
        throw new InvalidInputException(
            "%s is not an IDX file of unsigned bytes with %s",
            file, rank == 1 ? "1 axis" : rank + " axes");
      }
      int[] dims = new int[rank];
      double valueCount = 1;
      for (int axis = 0; axis < rank; axis++) {
        dims[axis] = in.readInt();
        valueCount *= (double) Integer.toUnsignedLong(dims[axis]);
      }
      if (valueCount == 0) {
        throw new InvalidInputException("%s holds no values", file);
      }
      if (dims[0] < 0 || valueCount / dims[0] > BufferDataset.MAX_EXAMPLE_SIZE) {
        throw new InvalidInputException(
            "%s is corrupt, or exceeds the limit of 2^31 examples of %,d values",
            file, BufferDataset.MAX_EXAMPLE_SIZE);
      }
      if (valueCount / MAX_COMPRESSION_RATIO > (double) Files.size(file)) {
        throw new EOFException();
      }
      long byteCount = (long) valueCount;
      MemorySegment values =
          cache.writeTemporary(byteCount, out -> IOUtils.copyLarge(in, out, 0, byteCount));
      if (values.byteSize() < byteCount) {
        throw new EOFException();
      }
      // Reading to the end also makes gzip verify its checksum.
      if (in.read() >= 0) {
        throw new InvalidInputException(
            "%s is corrupt: it is longer than its header declares", file);
      }
      dims[0] = 1;
      return new Idx(Shape.of(dims), values);
    } catch (EOFException truncated) {
      throw new InvalidInputException("%s is truncated; copy or download it again", file);
    } catch (ZipException corrupt) {
      throw new InvalidInputException(
          "%s is corrupt and cannot be decompressed; copy or download it again", file);
    }
  }

  /** Returns each value as a class name. */
  List<String> toClassNames() {
    List<String> names = IntStream.range(0, 256).mapToObj(Integer::toString).toList();
    TypedBuffer buffer = TypedBuffer.ofUnsignedBytes(values);
    return LongStream.range(0, buffer.count())
        .mapToObj(i -> names.get((int) buffer.get(i)))
        .toList();
  }
}

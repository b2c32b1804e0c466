package rectiflow.apps.data.array;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import rectiflow.apps.data.BufferDataset;
import rectiflow.apps.io.DecodedDataCache;
import rectiflow.apps.io.MappedFile;
import rectiflow.apps.io.TypedBuffer;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.nn.weights.DType;

/** An array in NumPy's {@code .npy} format. */
public final class Npy {
  private static final int HEADER_ALIGNMENT = 64;

  /** The size of the blocks in which a column-major array is transposed. */
  private static final long BLOCK_BYTES =
      Math.min(256 << 20, Runtime.getRuntime().maxMemory() / 16);

  final NpyHeader header;
  private final MemorySegment values;

  Npy(NpyHeader header, MemorySegment values) {
    this.header = header;
    this.values = values;
  }

  /** Writes little-endian float32, in version 1.0 of the format. */
  public static void write(Tensor tensor, OutputStream out) throws IOException {
    String dims =
        Arrays.stream(tensor.shape().dims())
            .mapToObj(Integer::toString)
            .collect(Collectors.joining(", ", "", tensor.shape().rank() == 1 ? "," : ""));
    String header = "{'descr': '<f4', 'fortran_order': False, 'shape': (" + dims + "), }";
    int prefixBytes = NpyHeader.MAGIC.length() + 4;
    header +=
        " ".repeat(Math.floorMod(-(prefixBytes + header.length() + 1), HEADER_ALIGNMENT)) + "\n";
    out.write(
        ByteBuffer.allocate(prefixBytes)
            .order(ByteOrder.LITTLE_ENDIAN)
            .put(NpyHeader.MAGIC.getBytes(ISO_8859_1))
            .put((byte) 1)
            .put((byte) 0)
            .putShort((short) header.length())
            .array());
    out.write(header.getBytes(ISO_8859_1));
    DType.writeFloats(tensor, out);
  }

  /** Reads a numeric array without scaling, in either byte order and in C or Fortran order. */
  public static Tensor read(Path file) throws IOException {
    if (Files.isDirectory(file)) {
      throw new InvalidInputException("%s is a directory; expected a .npy file", file);
    }
    try {
      Npy array = of(file, MappedFile.of(file));
      TypedBuffer buffer = array.getBuffer();
      int[] dims = array.header.dims().stream().mapToInt(dim -> dim).toArray();
      if (!array.header.isFortran()) {
        return Tensor.generate(Shape.of(dims), buffer::get);
      }
      int[] reversed =
          IntStream.range(0, dims.length).map(axis -> dims.length - 1 - axis).toArray();
      return Tensor.generate(Shape.of(dims).permute(reversed), buffer::get).permute(reversed);
    } catch (InvalidInputException error) {
      throw wrapReadError(file, error);
    }
  }

  static InvalidInputException wrapReadError(Object file, InvalidInputException error) {
    return new InvalidInputException(
        "cannot read %s: %s", file, String.valueOf(error.getMessage()));
  }

  /** Parses the header of {@code file}, whose bytes are {@code content}. */
  static Npy of(Path file, MemorySegment content) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      NpyHeader header = NpyHeader.read(in, content.byteSize());
      return new Npy(header, content.asSlice(header.length()));
    }
  }

  int getRowCount() {
    return header.dims().getFirst();
  }

  /** Returns the values in storage order. */
  TypedBuffer getBuffer() {
    return new TypedBuffer(values, header.getDType(), header.order());
  }

  /** Returns one element of a string array. */
  String getText(long index) {
    byte[] bytes =
        values
            .asSlice(index * header.itemBytes(), header.itemBytes())
            .toArray(ValueLayout.JAVA_BYTE);
    boolean isBigEndian = header.order() == ByteOrder.BIG_ENDIAN;
    return new String(
            bytes,
            header.kind() == 'S'
                ? UTF_8
                : isBigEndian ? StandardCharsets.UTF_32BE : StandardCharsets.UTF_32LE)
        .replace("\0", "");
  }

  /** Returns the array in row-major order, in which each example is contiguous. */
  Npy toRowMajor(DecodedDataCache cache) throws IOException {
    if (!header.isFortran()) {
      return this;
    }
    int itemBytes = header.itemBytes();
    long rowBytes = values.byteSize() / getRowCount();
    if (rowBytes > (long) BufferDataset.MAX_EXAMPLE_SIZE * Long.BYTES) {
      throw new InvalidInputException(
          "its rows exceed the limit of %,d values", BufferDataset.MAX_EXAMPLE_SIZE);
    }
    int rowsPerBlock = Math.clamp(BLOCK_BYTES / rowBytes, 1, getRowCount());
    byte[] block = new byte[(int) (rowsPerBlock * rowBytes)];
    MemorySegment rowMajor =
        cache.writeTemporary(
            values.byteSize(),
            out -> {
              for (long firstRow = 0; firstRow < getRowCount(); firstRow += rowsPerBlock) {
                int rowCount = (int) Math.min(rowsPerBlock, getRowCount() - firstRow);
                for (int column = 0; column < rowBytes / itemBytes; column++) {
                  long sourceOffset =
                      (toColumnMajorIndex(column) * getRowCount() + firstRow) * itemBytes;
                  for (int row = 0; row < rowCount; row++) {
                    MemorySegment.copy(
                        values,
                        ValueLayout.JAVA_BYTE,
                        sourceOffset + (long) row * itemBytes,
                        block,
                        (int) (row * rowBytes) + column * itemBytes,
                        itemBytes);
                  }
                }
                out.write(block, 0, (int) (rowCount * rowBytes));
              }
            });
    return new Npy(
        new NpyHeader(
            header.length(), header.kind(), itemBytes, header.order(), false, header.dims()),
        rowMajor);
  }

  /** Maps a row-major index within a row to its column-major index. */
  private long toColumnMajorIndex(int column) {
    long stored = 0;
    int remainder = column;
    for (int axis = header.dims().size() - 1; axis > 0; axis--) {
      int dim = header.dims().get(axis);
      stored = stored * dim + remainder % dim;
      remainder /= dim;
    }
    return stored;
  }
}

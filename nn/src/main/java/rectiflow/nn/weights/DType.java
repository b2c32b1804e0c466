package rectiflow.nn.weights;

import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** The element type of a stored tensor. The names are those of safetensors. */
public enum DType {
  F64(8),
  F32(4),
  F16(2),
  BF16(2),
  I64(8),
  I32(4),
  I16(2),
  I8(1),
  U64(8),
  U32(4),
  U16(2),
  U8(1);

  private final int bytes;

  DType(int bytes) {
    this.bytes = bytes;
  }

  /** The size of one element in bytes. */
  public int bytes() {
    return bytes;
  }

  /** The size in bytes of a tensor of {@code shape}. */
  public long bytes(Shape shape) {
    return (long) bytes * shape.size();
  }

  /** Reads the element at {@code index} of {@code data}. */
  public double get(MemorySegment data, long index, ByteOrder order) {
    long bits = readSignedBits(data, index, order != ByteOrder.nativeOrder());
    return switch (this) {
      case F64 -> Double.longBitsToDouble(bits);
      case F32 -> Float.intBitsToFloat((int) bits);
      case F16 -> Float.float16ToFloat((short) bits);
      case BF16 -> Float.intBitsToFloat((int) bits << Short.SIZE);
      case I64, I32, I16, I8 -> (double) bits;
      case U64 -> (double) bits + (bits < 0 ? 0x1p64 : 0);
      case U32, U16, U8 -> (double) (bits & ((1L << (Byte.SIZE * bytes)) - 1));
    };
  }

  /** Reads a little-endian tensor from {@code data}. */
  Tensor read(MemorySegment data, Shape shape) {
    return this == F32
        ? Tensor.build(
            shape,
            values ->
                MemorySegment.copy(
                    data,
                    ValueLayout.JAVA_FLOAT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN),
                    0,
                    values,
                    0,
                    values.length))
        : Tensor.generate(shape, i -> get(data, i, ByteOrder.LITTLE_ENDIAN));
  }

  private long readSignedBits(MemorySegment data, long index, boolean isByteSwapped) {
    long bits =
        switch (bytes) {
          case 1 -> data.get(ValueLayout.JAVA_BYTE, index);
          case 2 -> data.getAtIndex(ValueLayout.JAVA_SHORT_UNALIGNED, index);
          case 4 -> data.getAtIndex(ValueLayout.JAVA_INT_UNALIGNED, index);
          default -> data.getAtIndex(ValueLayout.JAVA_LONG_UNALIGNED, index);
        };
    return isByteSwapped ? Long.reverseBytes(bits) >> (Long.SIZE - Byte.SIZE * bytes) : bits;
  }

  /** Writes a tensor as little-endian {@link #F32}. */
  public static void writeFloats(Tensor tensor, OutputStream out) throws IOException {
    float[] chunk = new float[Math.min(tensor.shape().size(), 1 << 16)];
    ByteBuffer bytes =
        ByteBuffer.allocate(chunk.length * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    for (int remaining = tensor.shape().size(); remaining > 0; remaining -= chunk.length) {
      int count = Math.min(chunk.length, remaining);
      tensor.copyTo(tensor.shape().size() - remaining, chunk, 0, count);
      bytes.asFloatBuffer().put(chunk, 0, count);
      out.write(bytes.array(), 0, count * Float.BYTES);
    }
  }
}

package rectiflow.apps.io;

import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import rectiflow.nn.weights.DType;

/** A view of {@code bytes} as an array of {@code type}, with 64-bit indices. */
public record TypedBuffer(MemorySegment bytes, DType type, ByteOrder order) {
  /** Views {@code bytes} as uint8 values. */
  public static TypedBuffer ofUnsignedBytes(MemorySegment bytes) {
    return new TypedBuffer(bytes, DType.U8, ByteOrder.BIG_ENDIAN);
  }

  /** Returns the number of elements. */
  public long count() {
    return bytes.byteSize() / type.bytes();
  }

  /** Returns the element at {@code index}. */
  public double get(long index) {
    return type.get(bytes, index, order);
  }
}

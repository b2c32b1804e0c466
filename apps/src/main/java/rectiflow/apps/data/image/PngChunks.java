package rectiflow.apps.data.image;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.zip.CRC32;

/** Parses what Java's PNG reader ignores: checksums, EXIF, and grey transparency below 8 bits. */
final class PngChunks {
  private static final int SIGNATURE_BYTES = 8;

  private final Map<String, ByteBuffer> chunks = new HashMap<>();

  /** Throws if the file is truncated, or if a chunk that affects pixels has the wrong checksum. */
  PngChunks(byte[] file) throws IOException {
    ByteBuffer bytes = ByteBuffer.wrap(file);
    for (int start = SIGNATURE_BYTES; !chunks.containsKey("IEND"); ) {
      int maxLength = file.length - start - 3 * Integer.BYTES;
      int length = maxLength < 0 ? -1 : bytes.getInt(start);
      if (length < 0 || length > maxLength) {
        throw new EOFException();
      }
      String type = new String(file, start + Integer.BYTES, Integer.BYTES, ISO_8859_1);
      int dataOffset = start + 2 * Integer.BYTES;
      if (Character.isUpperCase(type.charAt(0)) || type.equals("tRNS") || type.equals("eXIf")) {
        CRC32 checksum = new CRC32();
        checksum.update(file, start + Integer.BYTES, Integer.BYTES + length);
        if ((int) checksum.getValue() != bytes.getInt(dataOffset + length)) {
          throw new IOException("wrong checksum");
        }
        chunks.putIfAbsent(type, bytes.slice(dataOffset, length));
      }
      start = dataOffset + length + Integer.BYTES;
    }
  }

  Optional<byte[]> getExif() {
    return Optional.ofNullable(chunks.get("eXIf"))
        .map(chunk -> MemorySegment.ofBuffer(chunk).toArray(ValueLayout.JAVA_BYTE));
  }

  /** Returns the transparent level (0 to 255) of a grey image of 1, 2 or 4 bits, or else -1. */
  int getTransparentGrey() {
    ByteBuffer header = Objects.requireNonNull(chunks.get("IHDR"));
    ByteBuffer transparent = chunks.get("tRNS");
    int bitDepth = header.get(8);
    boolean isGrey = header.get(9) == 0;
    return transparent == null || !isGrey || bitDepth >= Byte.SIZE
        ? -1
        : transparent.getChar(0) * 255 / ((1 << bitDepth) - 1);
  }
}

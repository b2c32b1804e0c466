package rectiflow.apps.io;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/** Memory-maps files of any size. */
public final class MappedFile {
  private static final int CHUNK_BYTES = 1 << 20;

  private MappedFile() {}

  /** Maps all of {@code file}, read-only. */
  public static MemorySegment of(Path file) throws IOException {
    try (FileChannel channel = FileChannel.open(file)) {
      return of(channel);
    }
  }

  static MemorySegment of(FileChannel channel) throws IOException {
    return channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), Arena.ofAuto());
  }

  /**
   * Computes the CRC32C of {@code bytes}, which may exceed 2 GB. The caller may update it further.
   */
  public static CRC32C checksum(MemorySegment bytes) {
    CRC32C checksum = new CRC32C();
    for (long start = 0; start < bytes.byteSize(); start += CHUNK_BYTES) {
      checksum.update(
          bytes.asSlice(start, Math.min(CHUNK_BYTES, bytes.byteSize() - start)).asByteBuffer());
    }
    return checksum;
  }
}

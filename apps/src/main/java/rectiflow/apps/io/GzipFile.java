package rectiflow.apps.io;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPInputStream;

/** Reads files that may be gzip-compressed. */
public final class GzipFile {
  private static final int GZIP_FIRST_BYTE = 0x1f;

  private GzipFile() {}

  /**
   * Opens {@code file}, and decompresses it if its content is gzip. The extension is unreliable,
   * because browsers decompress downloads and keep the name.
   */
  public static InputStream openDecompressed(Path file) throws IOException {
    InputStream in = new BufferedInputStream(Files.newInputStream(file));
    try {
      in.mark(1);
      boolean isCompressed = in.read() == GZIP_FIRST_BYTE;
      in.reset();
      return isCompressed ? new GZIPInputStream(in, 1 << 16) : in;
    } catch (IOException failure) {
      in.close();
      throw failure;
    }
  }
}

package rectiflow.apps.io;

import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import rectiflow.core.InvalidInputException;

/**
 * Storage for decoded data of any size. Small buffers stay on the heap; larger ones are
 * memory-mapped files, which the operating system pages in and out.
 *
 * @param directory the directory of the cache files
 * @param maxHeapBytes the size of the largest buffer that stays on the heap
 * @param maxCacheBytes the limit on the total size of cache entries, which only a single entry may
 *     exceed
 */
public record DecodedDataCache(Path directory, long maxHeapBytes, long maxCacheBytes) {
  private static final Duration MAX_ENTRY_AGE = Duration.ofDays(30);
  private static final Duration MAX_TEMPORARY_AGE = Duration.ofHours(1);
  private static final String ENTRY_SUFFIX = ".pixels";
  private static final Pattern CACHE_FILE_NAME =
      Pattern.compile("\\p{XDigit}+-\\p{XDigit}+\\.pixels|\\..*\\.part");
  private static final int BUFFER_BYTES = 1 << 16;

  /** Creates a cache with the default limits in a subdirectory of {@code root}. */
  public static DecodedDataCache createIn(Path root) {
    return new DecodedDataCache(
        root.resolve("decoded"),
        Math.min(64 << 20, Runtime.getRuntime().maxMemory() / 16),
        20_000_000_000L);
  }

  /**
   * Returns the content of {@code file}. A small file is copied, so it may be replaced while in
   * use.
   */
  public MemorySegment readFile(Path file) throws IOException {
    return Files.size(file) <= maxHeapBytes
        ? MemorySegment.ofArray(Files.readAllBytes(file))
        : MappedFile.of(file);
  }

  /**
   * Returns what {@code content} writes, expected to be {@code byteCount} bytes, leaving no file.
   */
  public MemorySegment writeTemporary(long byteCount, AtomicFile.Action<OutputStream> content)
      throws IOException {
    if (byteCount <= maxHeapBytes) {
      var out =
          new ByteArrayOutputStream((int) byteCount) {
            MemorySegment asSegment() {
              return MemorySegment.ofArray(buf).asSlice(0, count);
            }
          };
      content.accept(out);
      return out.asSegment();
    }
    prepareDirectory(byteCount, "");
    try (FileChannel channel =
        FileChannel.open(
            Files.createTempFile(directory, ".", ".part"),
            StandardOpenOption.READ,
            StandardOpenOption.WRITE,
            StandardOpenOption.DELETE_ON_CLOSE)) {
      OutputStream out = new BufferedOutputStream(Channels.newOutputStream(channel), BUFFER_BYTES);
      content.accept(out);
      out.flush();
      return MappedFile.of(channel);
    }
  }

  /**
   * Returns the cache entry for {@code key} and {@code version}, both hexadecimal. If it is missing
   * or corrupt, {@code content} writes it, replacing other versions of {@code key}.
   */
  public MemorySegment getOrWrite(
      String key, String version, long byteCount, AtomicFile.Action<OutputStream> content)
      throws IOException {
    Path file = directory.resolve(key + "-" + version + ENTRY_SUFFIX);
    if (Files.isRegularFile(file) && Files.size(file) == byteCount + Long.BYTES) {
      MemorySegment cached = MappedFile.of(file);
      if (hasValidChecksum(cached)) {
        Files.setLastModifiedTime(file, FileTime.from(Instant.now()));
        return cached.asSlice(0, byteCount);
      }
    }
    prepareDirectory(byteCount, key + "-");
    AtomicFile.write(
        file,
        out -> {
          CheckedOutputStream checked = new CheckedOutputStream(out, new CRC32C());
          content.accept(checked);
          new DataOutputStream(out).writeLong(checked.getChecksum().getValue());
        });
    return MappedFile.of(file).asSlice(0, byteCount);
  }

  private static boolean hasValidChecksum(MemorySegment file) {
    long end = file.byteSize() - Long.BYTES;
    return MappedFile.checksum(file.asSlice(0, end)).getValue()
        == file.asSlice(end).asByteBuffer().getLong();
  }

  /**
   * Creates the directory, and evicts replaced, expired and least recently used entries. {@code
   * replacedPrefix} is empty for temporary data, which does not count towards the limit.
   */
  private void prepareDirectory(long byteCount, String replacedPrefix) throws IOException {
    try {
      Files.createDirectories(directory);
      if (directory.getFileSystem().supportedFileAttributeViews().contains("posix")) {
        Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwx------"));
      }
    } catch (FileSystemException failure) {
      throw new IOException(
          "cannot use "
              + directory
              + " as the cache; set RECTIFLOW_CACHE to a directory that you own",
          failure);
    }
    // Unlike Files, File does not throw if another process has just deleted a file.
    File[] files =
        Objects.requireNonNull(
            directory.toFile().listFiles((_, name) -> CACHE_FILE_NAME.matcher(name).matches()));
    Map<File, Instant> lastUseTimes =
        Arrays.stream(files)
            .collect(
                Collectors.toMap(file -> file, file -> Instant.ofEpochMilli(file.lastModified())));
    long totalBytes = replacedPrefix.isEmpty() ? 0 : byteCount;
    for (Map.Entry<File, Instant> entry :
        lastUseTimes.entrySet().stream()
            .sorted(Map.Entry.<File, Instant>comparingByValue().reversed())
            .toList()) {
      File file = entry.getKey();
      boolean isEntry = file.getName().endsWith(ENTRY_SUFFIX);
      if (entry.getValue().plus(isEntry ? MAX_ENTRY_AGE : MAX_TEMPORARY_AGE).isBefore(Instant.now())
          || (isEntry
              && !replacedPrefix.isEmpty()
              && (file.getName().startsWith(replacedPrefix)
                  || totalBytes + file.length() > maxCacheBytes))) {
        Files.deleteIfExists(file.toPath());
      }
      totalBytes += file.length();
    }
    long freeBytes = Files.getFileStore(directory).getUsableSpace();
    if (byteCount > freeBytes) {
      throw new InvalidInputException(
          "the decoded data needs %,.1f GB, but %s has %,.1f GB free; free disk space, or set RECTIFLOW_CACHE to a directory on a larger disk",
          byteCount / 1e9, directory, freeBytes / 1e9);
    }
  }
}

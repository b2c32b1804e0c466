package rectiflow.apps.io;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Objects;
import java.util.UUID;
import java.util.regex.Pattern;

/** Writes files atomically: readers never see a partial file, and a failure keeps the old one. */
public final class AtomicFile {
  /** An operation on a file or stream that may throw {@link IOException}. */
  @FunctionalInterface
  public interface Action<T> {
    /** Performs the operation on {@code argument}. */
    void accept(T argument) throws IOException;
  }

  private static final Pattern TEMPORARY_NAME = Pattern.compile("\\.[0-9a-f-]{36}\\.part");

  private AtomicFile() {}

  /** Writes a temporary file next to {@code target}, and renames it once it is complete. */
  public static void write(Path target, Action<OutputStream> content) throws IOException {
    write(target, content, _ -> {});
  }

  /**
   * Writes atomically and durably: after a power failure, the file is either unchanged or complete.
   */
  public static void writeSynced(Path target, Action<OutputStream> content) throws IOException {
    write(target, content, AtomicFile::sync);
    sync(Objects.requireNonNull(target.toAbsolutePath().getParent()));
  }

  /** Flushes a file's content, or a directory's entries, to disk ({@code fsync}). */
  public static void sync(Path path) throws IOException {
    boolean isDirectory = Files.isDirectory(path);
    try (FileChannel channel =
        FileChannel.open(path, isDirectory ? StandardOpenOption.READ : StandardOpenOption.WRITE)) {
      channel.force(true);
    } catch (IOException failure) {
      // Windows and some network file systems cannot sync a directory.
      if (!isDirectory) {
        throw failure;
      }
    }
  }

  /** Wraps {@code failure} in an error that names {@code target} and ends with {@code nextStep}. */
  public static IOException wrapWriteError(Path target, IOException failure, String nextStep) {
    return new IOException(
        "cannot write "
            + target
            + ": "
            + failure.getMessage()
            + "; free disk space or fix the error, then "
            + nextStep,
        failure);
  }

  /** Whether {@code file} is a temporary file of this class, which only a killed process leaves. */
  public static boolean isTemporary(Path file) {
    return TEMPORARY_NAME.matcher(String.valueOf(file.getFileName())).matches();
  }

  /**
   * Writes atomically, and lets {@code validator} reject the temporary file before it is renamed.
   */
  public static void write(Path target, Action<OutputStream> content, Action<Path> validator)
      throws IOException {
    Path temporary = target.resolveSibling("." + UUID.randomUUID() + ".part");
    try {
      try (OutputStream out =
          new BufferedOutputStream(
              Files.newOutputStream(temporary, StandardOpenOption.CREATE_NEW))) {
        content.accept(out);
      }
      validator.accept(temporary);
      Files.move(temporary, target, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(temporary);
    }
  }
}

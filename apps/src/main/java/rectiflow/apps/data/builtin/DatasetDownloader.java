package rectiflow.apps.data.builtin;

import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.net.URI;
import java.net.URLConnection;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.ZipException;
import org.jspecify.annotations.Nullable;
import rectiflow.apps.io.AtomicFile;
import rectiflow.apps.io.DecodedDataCache;
import rectiflow.apps.io.GzipFile;
import rectiflow.core.InvalidInputException;

/**
 * Downloads datasets into the cache directory. A file is stored only after its checksum is
 * verified.
 */
public final class DatasetDownloader {
  private static final int TIMEOUT_MILLIS = 20_000;

  /** Exceeds the size of every file, compressed or not. */
  private static final int MAX_BYTES = 64 << 20;

  private final Path cacheDirectory;
  private final @Nullable String mirror;
  private final PrintWriter log;

  /** Reads RECTIFLOW_CACHE, XDG_CACHE_HOME and RECTIFLOW_MIRROR from {@code environment}. */
  public DatasetDownloader(Map<String, String> environment, PrintWriter log) {
    Function<String, Optional<String>> getVariable =
        name -> Optional.ofNullable(environment.get(name)).filter(value -> !value.isEmpty());
    Path userCacheDirectory =
        getVariable
            .apply("XDG_CACHE_HOME")
            .map(Path::of)
            .orElse(Path.of(System.getProperty("user.home"), ".cache"));
    cacheDirectory =
        getVariable
            .apply("RECTIFLOW_CACHE")
            .map(Path::of)
            .orElse(userCacheDirectory.resolve("rectiflow"));
    mirror = getVariable.apply("RECTIFLOW_MIRROR").orElse(null);
    this.log = log;
  }

  /** Returns the cache of decoded data. */
  public DecodedDataCache getDecodedDataCache() {
    return DecodedDataCache.createIn(cacheDirectory);
  }

  /** Returns the cache directory of the feature extractors that evaluation trains. */
  public Path getFeatureDirectory() {
    return cacheDirectory.resolve("features");
  }

  /** The cache directory that records which output files Rectiflow wrote. */
  public Path getOutputLedgerDirectory() {
    return cacheDirectory.resolve("outputs");
  }

  /** Downloads any missing files of {@code dataset}, verifies all, and returns their directory. */
  public Path fetchDataset(RemoteDataset dataset) throws IOException {
    Path directory = Files.createDirectories(cacheDirectory.resolve(dataset.name()));
    String baseUrl =
        mirror == null ? dataset.baseUrl() : mirror.replaceAll("/+$", "") + "/" + dataset.name();
    List<String> missing = new ArrayList<>();
    Map<String, String> checksums = new TreeMap<>(dataset.checksums());
    for (Map.Entry<String, String> file : checksums.entrySet()) {
      Optional<Path> existing =
          Stream.of(file.getKey(), file.getKey() + ".gz")
              .map(directory::resolve)
              .filter(Files::exists)
              .findFirst();
      if (existing.isEmpty()) {
        missing.add(file.getKey());
      } else if (!hasChecksum(existing.get(), file.getValue())) {
        throw new InvalidInputException(
            "%s is corrupt or does not belong to %s; delete it, and it will be downloaded again",
            existing.get(), dataset.name());
      }
    }
    for (; !missing.isEmpty(); missing.removeFirst()) {
      String name = missing.getFirst();
      try {
        download(
            baseUrl + "/" + name + ".gz",
            directory.resolve(name + ".gz"),
            Objects.requireNonNull(checksums.get(name)));
      } catch (IOException | IllegalArgumentException failure) {
        String reason =
            failure instanceof UnknownHostException
                ? "no connection"
                : failure instanceof FileNotFoundException ? "not found" : failure.getMessage();
        throw new IOException(
            "could not download "
                + dataset.name()
                + " ("
                + reason
                + "). Put these files into "
                + directory
                + " and run again:"
                + missing.stream()
                    .map(missingName -> "\n  " + baseUrl + "/" + missingName + ".gz")
                    .collect(Collectors.joining()),
            failure);
      }
    }
    return directory;
  }

  private void download(String url, Path target, String checksum) throws IOException {
    URLConnection connection = URI.create(url).toURL().openConnection();
    connection.setConnectTimeout(TIMEOUT_MILLIS);
    connection.setReadTimeout(TIMEOUT_MILLIS);
    try (InputStream in = connection.getInputStream()) {
      log.println("Downloading " + url);
      AtomicFile.write(
          target,
          out -> out.write(in.readNBytes(MAX_BYTES)),
          temporary -> {
            if (!hasChecksum(temporary, checksum)) {
              throw new IOException(
                  target.getFileName() + " was downloaded with the wrong checksum");
            }
          });
    }
  }

  private static boolean hasChecksum(Path file, String expected) throws IOException {
    try (InputStream in = GzipFile.openDecompressed(file)) {
      return HexFormat.of()
          .formatHex(MessageDigest.getInstance("SHA-256").digest(in.readNBytes(MAX_BYTES)))
          .equals(expected);
    } catch (EOFException | ZipException corrupt) {
      return false;
    } catch (NoSuchAlgorithmException impossible) {
      throw new AssertionError("every JDK has SHA-256", impossible);
    }
  }
}

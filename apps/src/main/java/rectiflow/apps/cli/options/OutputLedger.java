package rectiflow.apps.cli.options;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.UUID;
import java.util.zip.CRC32C;
import org.apache.commons.io.FileUtils;

/**
 * Records the checksum of each output file, since a CSV file cannot say what wrote it. A later
 * command may then replace that file, as long as nothing else has changed it.
 *
 * @param directory holds one entry for each output path
 */
record OutputLedger(Path directory) {
  boolean contains(Path file) throws IOException {
    Path entry = getEntry(file);
    return Files.isRegularFile(entry)
        && Arrays.equals(Files.readAllBytes(entry), computeChecksum(file));
  }

  void add(Path file) throws IOException {
    Files.createDirectories(directory);
    Files.write(getEntry(file), computeChecksum(file));
  }

  private Path getEntry(Path file) throws IOException {
    return directory.resolve(
        UUID.nameUUIDFromBytes(file.toRealPath().toString().getBytes(UTF_8)).toString());
  }

  private static byte[] computeChecksum(Path file) throws IOException {
    return (Files.size(file) + " " + FileUtils.checksum(file.toFile(), new CRC32C()).getValue())
        .getBytes(UTF_8);
  }
}

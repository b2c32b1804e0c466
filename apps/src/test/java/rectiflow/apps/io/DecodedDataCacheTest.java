package rectiflow.apps.io;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DecodedDataCacheTest {
  @TempDir Path directory;
  private int writeCount;

  private byte readEntry(String key) throws IOException {
    return new DecodedDataCache(directory, 0, 250)
        .getOrWrite(
            key,
            "0",
            100,
            out -> {
              writeCount++;
              out.write("x".repeat(100).getBytes(UTF_8));
            })
        .get(ValueLayout.JAVA_BYTE, 50);
  }

  private void setAgeInHours(String name, int hours) throws IOException {
    Files.setLastModifiedTime(
        directory.resolve(name), FileTime.from(Instant.now().minus(Duration.ofHours(hours))));
  }

  @Test
  void evictsLeastRecentlyUsedEntriesAndStaleTemporariesOnly() throws IOException {
    readEntry("a");
    readEntry("b");
    setAgeInHours("a-0.pixels", 5);
    setAgeInHours("b-0.pixels", 4);
    for (String name : List.of(".killed.part", "notes.txt")) {
      Files.createFile(directory.resolve(name));
      setAgeInHours(name, 2_000);
    }
    readEntry("a");
    readEntry("c");
    assertThat(writeCount).isEqualTo(3);
    assertThat(directory.toFile().list())
        .containsExactlyInAnyOrder("a-0.pixels", "c-0.pixels", "notes.txt");
  }

  @Test
  void rewritesCorruptEntryAndRestrictsPermissions() throws IOException {
    Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxr-xr-x"));
    readEntry("a");
    byte[] bytes = Files.readAllBytes(directory.resolve("a-0.pixels"));
    bytes[50]++;
    Files.write(directory.resolve("a-0.pixels"), bytes);
    assertThat(readEntry("a")).isEqualTo((byte) 'x');
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(directory)))
        .isEqualTo("rwx------");
  }

  @Test
  void failedWritesAndTemporaryDataLeaveNoFiles() throws IOException {
    DecodedDataCache cache = new DecodedDataCache(directory, 0, 250);
    assertThatThrownBy(() ->
            cache.getOrWrite(
                "a",
                "0",
                1,
                _ -> {
                  throw new IOException("full");
                }))
        .hasMessage("full");
    assertThatThrownBy(() -> cache.writeTemporary(1L << 60, _ -> {}))
        .hasMessageContaining("RECTIFLOW_CACHE");
    MemorySegment mapped = cache.writeTemporary(1, out -> out.write(7));
    assertThat(mapped.isMapped()).isTrue();
    assertThat(mapped.toArray(ValueLayout.JAVA_BYTE)).containsExactly(7);
    assertThat(directory).isEmptyDirectory();
  }
}

package rectiflow.apps.data.builtin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import rectiflow.apps.IdxFiles;

class DatasetDownloaderTest {
  private static final String NAME = "train-images-idx3-ubyte";

  /** The SHA-256 of "abc", from the standard's own examples. */
  private static final RemoteDataset DATASET =
      new RemoteDataset(
          "tiny",
          "unused",
          Map.of(NAME, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"));

  @TempDir Path cache;
  private final List<String> requests = new CopyOnWriteArrayList<>();
  private volatile byte[] responseBody;
  private HttpServer server;
  private String mirror;
  private DatasetDownloader downloader;

  @BeforeEach
  void startServer() throws IOException {
    responseBody = IdxFiles.gzip("abc".getBytes(UTF_8));
    server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    server.createContext(
        "/",
        exchange -> {
          requests.add(exchange.getRequestURI().getPath());
          exchange.sendResponseHeaders(200, responseBody.length);
          exchange.getResponseBody().write(responseBody);
          exchange.close();
        });
    server.start();
    mirror = "http://127.0.0.1:" + server.getAddress().getPort();
    downloader =
        new DatasetDownloader(
            Map.of("RECTIFLOW_CACHE", cache.toString(), "RECTIFLOW_MIRROR", mirror),
            new PrintWriter(new StringWriter()));
  }

  @AfterEach
  void stopServer() {
    server.stop(0);
  }

  @Test
  void downloadsEachFileOnce() throws IOException {
    downloader.fetchDataset(DATASET);
    assertThat(downloader.fetchDataset(DATASET).resolve(NAME + ".gz"))
        .hasBinaryContent(responseBody);
    assertThat(requests).containsExactly("/tiny/" + NAME + ".gz");
  }

  @Test
  void doesNotCacheFileWithWrongChecksum() throws IOException {
    responseBody = IdxFiles.gzip("abd".getBytes(UTF_8));
    assertThatThrownBy(() -> downloader.fetchDataset(DATASET))
        .hasMessageContaining("wrong checksum");
    assertThat(cache.resolve("tiny")).isEmptyDirectory();
  }

  @Test
  void offlineErrorDescribesManualDownload() throws IOException {
    server.stop(0);
    assertThatThrownBy(() -> downloader.fetchDataset(DATASET))
        .hasMessageContainingAll(
            mirror + "/tiny/" + NAME + ".gz", cache.resolve("tiny").toString());
    Path manualCopy = Files.writeString(cache.resolve("tiny").resolve(NAME), "abc");
    assertThat(downloader.fetchDataset(DATASET)).isEqualTo(manualCopy.getParent());
  }

  @Test
  void reportsCorruptCachedFileWithoutDeletingIt() throws IOException {
    Path file = Files.writeString(downloader.fetchDataset(DATASET).resolve(NAME + ".gz"), "ab");
    assertThatThrownBy(() -> downloader.fetchDataset(DATASET))
        .hasMessageContaining(file + " is corrupt");
    assertThat(file).hasContent("ab");
  }
}

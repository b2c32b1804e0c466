package rectiflow.apps.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import javax.imageio.ImageIO;
import javax.imageio.ImageReader;
import javax.imageio.stream.ImageInputStream;
import org.junit.jupiter.api.io.TempDir;
import rectiflow.apps.mpi.Cluster;

/** Runs commands in this process, on files in a temporary directory. */
abstract class CommandFixture {
  @TempDir Path directory;

  record Result(int status, String out, String err) {}

  Result runSuccessfully(String command) {
    Result result = run(command);
    assertThat(result.status).as(result.err).isZero();
    return result;
  }

  void assertRejected(String command, String cause) {
    Result result = run(command);
    assertThat(result.status).as(result.err).isEqualTo(2);
    assertThat(result.err).hasLineCount(1).contains(cause);
    assertThat(result.out).isEmpty();
  }

  /** Runs a command in which $ stands for the test's directory. */
  Result run(String command) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    String[] arguments =
        Arrays.stream(command.split(" "))
            .map(argument -> argument.replace("$", directory.toString()))
            .toArray(String[]::new);
    int status =
        Cli.execute(
            new CommandContext(
                new PrintWriter(out, true),
                new PrintWriter(err, true),
                () -> false,
                Map.of("RECTIFLOW_CACHE", directory.resolve("cache").toString()),
                Cluster.SINGLE_PROCESS),
            arguments);
    return new Result(status, out.toString(), err.toString());
  }

  BufferedImage readImage(String name) throws IOException {
    return ImageIO.read(directory.resolve(name).toFile());
  }

  int countFrames(String name) throws IOException {
    try (ImageInputStream in = ImageIO.createImageInputStream(directory.resolve(name).toFile())) {
      ImageReader reader = ImageIO.getImageReaders(in).next();
      reader.setInput(in);
      return reader.getNumImages(true);
    }
  }
}

package rectiflow.apps.data;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;
import rectiflow.apps.data.builtin.DatasetDownloader;
import rectiflow.apps.data.load.DatasetResolver;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.schema.TableSchema;

/** Loads datasets from a temporary directory, with a separate temporary cache. */
public abstract class LoadingFixture {
  public static final Path RESOURCES = Path.of("src/test/resources");

  @TempDir public Path directory;
  @TempDir public Path cache;

  public static DatasetBundle load(Path source, Path cache, LoadOptions options)
      throws IOException {
    return new DatasetResolver(
            new DatasetDownloader(
                Map.of("RECTIFLOW_CACHE", cache.toString()), new PrintWriter(new StringWriter())))
        .load(source.toString(), options);
  }

  public static LoadOptions createOptions(boolean labelled) {
    return new LoadOptions(labelled, CsvOptions.like(TableSchema.NONE), Optional.empty());
  }

  public DatasetBundle load(Path source) throws IOException {
    return load(source, cache, createOptions(true));
  }

  public DatasetBundle load(Path source, Shape shape) throws IOException {
    return load(source, cache, LoadOptions.like(TableSchema.NONE, shape, true));
  }

  public void assertRejected(Path source, String... messageFragments) {
    assertThatThrownBy(() -> load(source))
        .isInstanceOf(InvalidInputException.class)
        .hasMessageContainingAll(messageFragments);
  }

  public static float[] readValues(DatasetBundle data) {
    return data.train().stackFirst(data.train().size()).toArray();
  }

  public static List<String> readClassNames(DatasetBundle data, Dataset examples) {
    return IntStream.range(0, examples.size())
        .mapToObj(i -> data.classNames().get(examples.label(i)))
        .toList();
  }
}

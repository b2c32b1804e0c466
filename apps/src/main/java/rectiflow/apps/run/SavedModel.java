package rectiflow.apps.run;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import rectiflow.apps.data.load.Datasets;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Backend;
import rectiflow.flows.Flow;
import rectiflow.flows.Sampler;
import rectiflow.flows.schema.Schema;

/**
 * A model from a run directory or a model file, with a backend of its own. It is thread-safe, if
 * each thread takes its own {@link #sampler}.
 */
public final class SavedModel implements AutoCloseable {
  private final Schema schema;
  private volatile @Nullable Flow flow;

  private SavedModel(Flow flow) {
    this.flow = flow;
    schema = flow.schema();
  }

  /** Loads a model onto the fastest backend. */
  public static SavedModel open(Path path) throws IOException {
    return open(path, Backend::best);
  }

  /** Loads a model onto a backend that is opened for it, and closed with it. */
  public static SavedModel open(Path path, Supplier<Backend> openBackend) throws IOException {
    StoredModel stored = StoredModel.open(path);
    Backend backend = openBackend.get();
    try {
      return new SavedModel(stored.load(Datasets.createResolver(), backend));
    } catch (IOException | RuntimeException exception) {
      backend.close();
      throw exception;
    }
  }

  /** The flow. */
  public Flow flow() {
    Flow current = flow;
    if (current == null) {
      throw new IllegalStateException("the model is closed");
    }
    return current;
  }

  /** The name of each label; empty for an unconditional model. */
  public List<String> classes() {
    return schema.classNames();
  }

  /** The names of a table's columns; empty for images. */
  public List<String> columns() {
    return schema.table().getNames();
  }

  /** A new sampler with the model's solver and guidance. With a seed, it matches {@code sample}. */
  public Sampler sampler() {
    return flow().sampler();
  }

  /** As {@link #sampler()}, for the class with this name. */
  public Sampler sampler(String className) {
    return sampler().label(schema.findLabel(className));
  }

  /** Generates table rows, each with the text of a cell for each of the {@link #columns}. */
  public List<List<String>> rows(Sampler sampler, int count) {
    if (schema.describesImages()) {
      throw new InvalidInputException("this model generates images, not rows; use sampler().draw");
    }
    return IntStream.range(0, count)
        .mapToObj(
            schema
                .table()
                .decodeRows(sampler.draw(count), row -> classes().get(sampler.getLabel(row))))
        .toList();
  }

  /** Stops the backend's threads, and releases the weights. */
  @Override
  public synchronized void close() {
    Flow current = flow;
    flow = null;
    if (current != null) {
      current.backend().close();
    }
  }
}

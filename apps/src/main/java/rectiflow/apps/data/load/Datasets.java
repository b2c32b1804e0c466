package rectiflow.apps.data.load;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LoadOptions;
import rectiflow.apps.data.builtin.DatasetDownloader;
import rectiflow.core.InvalidInputException;

/**
 * Loads datasets exactly as {@code train --data} does.
 *
 * {@snippet :
 * DatasetBundle moons = Datasets.load("moons");
 * DatasetBundle iris =
 *     Datasets.load(Path.of("iris.csv"), LoadOptions.DEFAULT.withLabelColumn("species"));
 * }
 *
 * <p>Every method throws {@link InvalidInputException} if the dataset does not exist, is corrupt or
 * does not match the options. Problems that do not prevent loading are returned in {@link
 * DatasetBundle#warnings()}, not printed.
 */
public final class Datasets {
  private Datasets() {}

  /**
   * Loads the file or directory at {@code nameOrPath}, or else the built-in dataset of that name,
   * such as {@code moons} or {@code mnist}, which is downloaded on first use.
   */
  public static DatasetBundle load(String nameOrPath) throws IOException {
    return createResolver().load(nameOrPath, LoadOptions.DEFAULT);
  }

  /** Loads a file or directory with {@link LoadOptions#DEFAULT}. */
  public static DatasetBundle load(Path path) throws IOException {
    return load(path, LoadOptions.DEFAULT);
  }

  /**
   * Loads a CSV, {@code .npy} or {@code .npz} file, or a directory of images, IDX files or CIFAR-10
   * batches. {@code path} is never interpreted as the name of a built-in dataset.
   */
  public static DatasetBundle load(Path path, LoadOptions options) throws IOException {
    return createResolver().load(path.toAbsolutePath().toString(), options);
  }

  /**
   * Creates a resolver that takes its cache directory from the process environment and reports
   * downloads on standard error. Use it to load a built-in dataset with options.
   */
  public static DatasetResolver createResolver() {
    return new DatasetResolver(
        new DatasetDownloader(
            System.getenv(), new PrintWriter(System.err, true, System.err.charset())));
  }
}

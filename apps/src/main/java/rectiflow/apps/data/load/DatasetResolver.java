package rectiflow.apps.data.load;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LoadOptions;
import rectiflow.apps.data.array.Cifar10Reader;
import rectiflow.apps.data.array.IdxDatasetReader;
import rectiflow.apps.data.array.NumpyDatasetReader;
import rectiflow.apps.data.builtin.DatasetDownloader;
import rectiflow.apps.data.builtin.RemoteDataset;
import rectiflow.apps.data.builtin.SyntheticDigits;
import rectiflow.apps.data.builtin.ToyDataset2d;
import rectiflow.apps.data.image.DatasetResizer;
import rectiflow.apps.data.image.ImageDirectoryReader;
import rectiflow.apps.data.image.ImageFileFinder;
import rectiflow.apps.data.table.Csv;
import rectiflow.apps.io.DecodedDataCache;
import rectiflow.core.InvalidInputException;

/**
 * Resolves a name or path to a dataset, and loads it.
 *
 * @param allowsRelativePaths whether a relative path takes precedence over a built-in name
 */
public record DatasetResolver(DatasetDownloader downloads, boolean allowsRelativePaths) {
  /** Creates a resolver for user input, which may be a relative path. */
  public DatasetResolver(DatasetDownloader downloads) {
    this(downloads, true);
  }

  /** Returns a resolver for names stored in a run: absolute paths or built-in names. */
  public DatasetResolver forStoredNames() {
    return new DatasetResolver(downloads, false);
  }

  /**
   * Loads the file or directory at {@code nameOrPath}, or else the built-in dataset of that name.
   */
  public DatasetBundle load(String nameOrPath, LoadOptions options) throws IOException {
    DecodedDataCache cache = downloads.getDecodedDataCache();
    DatasetBundle data =
        allowsRelativePaths || Path.of(nameOrPath).isAbsolute()
            ? loadPathOrBuiltIn(nameOrPath, options, cache)
            : loadBuiltIn(nameOrPath, options.labelled(), cache);
    if (data.isImages()) {
      data = DatasetResizer.resize(options.resolveImageShape(data.train()::shape), data, cache);
    } else if (options.size().isPresent()) {
      throw new InvalidInputException(
          "--size applies only to images, and %s holds vectors", nameOrPath);
    }
    String label = options.table().label();
    if (!label.isEmpty()
        && !options.table().labelMayBeAbsent()
        && !data.tableSchema().label().equals(label)) {
      throw new InvalidInputException(
          "%s has no column '%s' to take classes from", nameOrPath, label);
    }
    return options.labelled() ? data : data.withoutLabels();
  }

  /** Whether {@code nameOrPath} has the extension {@code .npy}. */
  public static boolean isArray(String nameOrPath) {
    return nameOrPath.toLowerCase(Locale.ROOT).endsWith(".npy");
  }

  /** Whether {@code path} is a directory that would be loaded as a tree of image files. */
  public static boolean isImageDirectory(Path path) throws IOException {
    return Files.isDirectory(path)
        && !IdxDatasetReader.containsImages(path)
        && !Cifar10Reader.containsImages(path);
  }

  private DatasetBundle loadPathOrBuiltIn(
      String nameOrPath, LoadOptions options, DecodedDataCache cache) throws IOException {
    Path path = Path.of(nameOrPath);
    String absolutePath = path.toAbsolutePath().normalize().toString();
    if (Files.isDirectory(path) && IdxDatasetReader.containsImages(path)) {
      return IdxDatasetReader.read(absolutePath, path, options.labelled(), cache);
    }
    if (Files.isDirectory(path) && Cifar10Reader.containsImages(path)) {
      return Cifar10Reader.read(absolutePath, path, options.labelled(), cache);
    }
    if (Files.isDirectory(path) || (Files.isRegularFile(path) && ImageFileFinder.isImage(path))) {
      Optional<DatasetBundle> images =
          ImageDirectoryReader.read(absolutePath, path, options, cache);
      if (images.isPresent()) {
        return images.get();
      }
    }
    if (Files.isRegularFile(path) && Csv.isTable(nameOrPath)) {
      return Csv.read(absolutePath, path, options.table());
    }
    if (Files.isRegularFile(path) && nameOrPath.matches("(?is).*\\.np[yz]")) {
      return NumpyDatasetReader.read(absolutePath, path, options, cache);
    }
    return loadBuiltIn(nameOrPath, options.labelled(), cache);
  }

  private DatasetBundle loadBuiltIn(String nameOrPath, boolean labelled, DecodedDataCache cache)
      throws IOException {
    if (nameOrPath.equals(DatasetBundle.DIGITS)) {
      return SyntheticDigits.createBundle();
    }
    for (RemoteDataset dataset : RemoteDataset.ALL) {
      if (dataset.name().equals(nameOrPath)) {
        return IdxDatasetReader.read(nameOrPath, downloads.fetchDataset(dataset), labelled, cache);
      }
    }
    return Arrays.stream(ToyDataset2d.values())
        .filter(dataset -> dataset.getCliName().equals(nameOrPath))
        .findFirst()
        .orElseThrow(() -> createUnresolvedError(nameOrPath, Path.of(nameOrPath)))
        .createBundle();
  }

  private static InvalidInputException createUnresolvedError(String nameOrPath, Path path) {
    String reason =
        Files.isDirectory(path)
            ? ImageFileFinder.isRunDirectory(path)
                ? "is a run, not data"
                : "holds no training images"
            : Files.exists(path) ? "has an unsupported format" : "does not exist";
    Stream<String> names =
        Stream.of(
                Stream.of(DatasetBundle.DIGITS),
                RemoteDataset.ALL.stream().map(RemoteDataset::name),
                Arrays.stream(ToyDataset2d.values()).map(ToyDataset2d::getCliName))
            .flatMap(Function.identity());
    return new InvalidInputException(
        "'%s' %s; data is a .csv, .npy or .npz file, a directory of images, of IDX files such as train-images-idx3-ubyte.gz or of CIFAR-10's data_batch_1.bin, or one of: %s",
        nameOrPath, reason, names.collect(Collectors.joining(", ")));
  }
}

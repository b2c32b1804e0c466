package rectiflow.apps.cli.options;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import rectiflow.apps.config.DataConfig;
import rectiflow.apps.data.load.DatasetResolver;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.StoredModel;
import rectiflow.core.InvalidInputException;

/** Checks an output path before anything is computed. */
public final class OutputGuard {
  private OutputGuard() {}

  /**
   * Throws if writing to {@code path} would destroy a run's file or an input, or cannot succeed.
   */
  public static void checkWritable(Path path, StoredModel model, Optional<String> input)
      throws IOException {
    if (RunDirectory.isRunFile(path)) {
      throw new InvalidInputException(
          "%s belongs to a run and will not be overwritten; choose another --out", path);
    }
    Path existingAncestor = path.toAbsolutePath();
    while (!Files.exists(existingAncestor)) {
      existingAncestor = Objects.requireNonNull(existingAncestor.getParent());
    }
    for (Path protectedPath : listInputs(model, input)) {
      if (Files.exists(path) && isWithin(path, protectedPath)) {
        throw new InvalidInputException(
            "%s is, or lies within, the input or the run's data, which will not be overwritten; choose another --out",
            path);
      }
      OutputFormat format = OutputFormat.of(path);
      if (format != OutputFormat.NPY
          && format != OutputFormat.CSV
          && isWithin(existingAncestor, protectedPath)
          && DatasetResolver.isImageDirectory(protectedPath)) {
        throw new InvalidInputException(
            "%s would join the images in %s; choose an --out outside that directory",
            path, protectedPath);
      }
    }
    Path directory =
        Files.isRegularFile(path) ? existingAncestor.resolveSibling("") : existingAncestor;
    if (!(Files.isDirectory(directory) && Files.isWritable(directory))) {
      throw new InvalidInputException(
          "%s is not a writable directory; choose another --out", directory);
    }
  }

  private static List<Path> listInputs(StoredModel model, Optional<String> input) {
    DataConfig data = model.data();
    // A run stores absolute paths, so any other name is that of a built-in dataset.
    Stream<Path> stored =
        Stream.of(data.name(), data.source(), data.initialWeights())
            .map(Path::of)
            .filter(Path::isAbsolute);
    return Stream.of(input.stream().map(Path::of), stored, Stream.of(model.file()))
        .flatMap(Function.identity())
        .filter(Files::exists)
        .toList();
  }

  /** Whether a file is an input under any name, or is inside an input directory. */
  private static boolean isWithin(Path file, Path input) throws IOException {
    return Files.isSameFile(file, input) || file.toRealPath().startsWith(input.toRealPath());
  }
}

package rectiflow.apps.cli.options;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.apache.commons.io.file.PathUtils;
import rectiflow.apps.data.array.Npy;
import rectiflow.apps.data.table.Csv;
import rectiflow.apps.data.table.TabularDataset;
import rectiflow.apps.io.AtomicFile;
import rectiflow.apps.mpi.Cluster;
import rectiflow.apps.plot.ImageGrid;
import rectiflow.apps.plot.ImageWriters;
import rectiflow.apps.plot.SampleRenderer;
import rectiflow.apps.plot.ScatterPlot;
import rectiflow.apps.run.StoredModel;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.schema.TableSchema;

/** Writes results to a checked path. Of several processes, only rank 0 {@code isEnabled}. */
public record OutputWriter(Path path, OutputFormat format, boolean isEnabled) {
  /** The first of sample-1.png, sample-2.png and so on that does not exist. */
  public static Path findNumberedPath() {
    return Stream.iterate(1, number -> number + 1)
        .map(number -> Path.of("sample-" + number + ".png"))
        .filter(file -> !Files.exists(file))
        .findFirst()
        .orElseThrow();
  }

  /** Checks that a model's results with these {@code columns} can be written to {@code path}. */
  public static OutputWriter create(
      Path path, StoredModel model, TableSchema columns, Optional<String> input, Cluster cluster)
      throws IOException {
    OutputFormat format = OutputFormat.of(path);
    boolean isImages = model.getSchema().describesImages();
    if (format == OutputFormat.NPY) {
      columns.requireFitsArray();
    }
    if (format == (isImages ? OutputFormat.CSV : OutputFormat.DIRECTORY)) {
      throw new InvalidInputException(
          isImages
              ? "images cannot be written as a table; use .npy"
              : "vectors go to a .csv, .npy, .png or .gif file, not to a directory");
    }
    if (format == OutputFormat.DIRECTORY
        && Files.exists(path)
        && !(Files.isDirectory(path) && PathUtils.isEmptyDirectory(path))) {
      throw new InvalidInputException(
          "%s already exists and is not an empty directory; choose another --out", path);
    }
    OutputGuard.checkWritable(path, model, input);
    return new OutputWriter(path, format, cluster.isRoot());
  }

  /** Creates the directories above a file. */
  public static void createParentDirectories(Path file) throws IOException {
    Files.createDirectories(Objects.requireNonNull(file.toAbsolutePath().getParent()));
  }

  void writeImages(List<Tensor> states, ImageGrid grid) throws IOException {
    writeStates(states, grid, TableSchema.NONE, _ -> "", InputBatch.of(states.getLast()).rows());
  }

  /**
   * Writes the last of some states; an animation or a scatter plot shows the others too. In a
   * table, the rows that the input left out keep their positions.
   */
  public void writeStates(
      List<Tensor> states,
      SampleRenderer renderer,
      TableSchema columns,
      IntFunction<String> classNameOfRow,
      TabularDataset.RowIndexMap rowMap)
      throws IOException {
    if (!isEnabled) {
      return;
    }
    Tensor result = states.getLast();
    createParentDirectories(path);
    try {
      switch (format) {
        case PNG ->
            ImageWriters.writePng(
                states.size() > 1 && renderer instanceof ScatterPlot plot
                    ? plot.renderTrajectories(states)
                    : renderer.render(result),
                path);
        case GIF -> ImageWriters.writeAnimation(states.size(), renderer.renderFrames(states), path);
        case NPY -> AtomicFile.write(path, stream -> Npy.write(columns.round(result), stream));
        case CSV ->
            AtomicFile.write(
                path, stream -> Csv.write(columns, result, classNameOfRow, rowMap, stream));
        case DIRECTORY -> {
          Files.createDirectories(path);
          for (int i = 0; i < result.shape().dim(0); i++) {
            ImageWriters.writePng(
                ImageGrid.SINGLE.render(result.slice(0, i, 1)),
                path.resolve(String.format(Locale.ROOT, "%06d.png", i)));
          }
        }
      }
    } catch (IOException exception) {
      throw AtomicFile.wrapWriteError(path, exception, "rerun the command");
    }
  }
}

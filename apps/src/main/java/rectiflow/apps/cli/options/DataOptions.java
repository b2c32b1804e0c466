package rectiflow.apps.cli.options;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import rectiflow.apps.data.CsvOptions;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.ImageSize;
import rectiflow.apps.data.LoadOptions;
import rectiflow.apps.data.load.DatasetResolver;
import rectiflow.apps.train.ResumeJob;
import rectiflow.apps.train.TrainingData;
import rectiflow.flows.schema.Schema;
import rectiflow.flows.schema.TableSchema;

/** The options that say what {@code train} trains on. */
public final class DataOptions {
  @Option(
      names = "--data",
      paramLabel = "D",
      description =
          "A directory of images (subdirectories are classes), of IDX files or of CIFAR-10 batches; a .csv, .tsv, .npy or .npz file; or: digits (default; synthetic), mnist, fashion-mnist, moons, eight-gaussians, checkerboard, spirals, s-curve.")
  private @Nullable String dataName;

  @Option(
      names = "--source",
      paramLabel = "D",
      description = "Start from this dataset instead of noise.")
  private @Nullable String sourceName;

  @Option(
      names = "--size",
      paramLabel = "N|HxW",
      description =
          "Resize and center-crop images. Default: their own size, but about 64x64 for large image files.")
  private @Nullable String size;

  @Mixin private TableOptions table = new TableOptions();

  @Option(names = "--unconditional", description = "Ignore the data's classes.")
  private boolean isUnconditional;

  /** Reads the data, if possible in the layout of the initial weights' {@code schema}. */
  public TrainingData load(DatasetResolver resolver, Optional<Schema> schema) throws IOException {
    CsvOptions csv = table.resolve(schema.map(Schema::table).orElse(TableSchema.NONE));
    DatasetBundle data =
        resolver.load(
            requireNonNullElse(dataName, DatasetBundle.DIGITS),
            new LoadOptions(
                !isUnconditional,
                csv,
                schema.map(Schema::shape),
                Optional.ofNullable(size).map(ImageSize::parse)));
    if (sourceName == null) {
      return new TrainingData(data, Optional.empty(), csv.label());
    }
    DatasetBundle source =
        resolver.load(
            sourceName,
            LoadOptions.like(
                data.tableSchema().withLabel(csv.label()), data.train().shape(), false));
    return new TrainingData(
        data.withWarnings(source.warnings().stream().map(warning -> "Source: " + warning).toList()),
        Optional.of(source),
        csv.label());
  }

  /** Names the new paths of data that has moved. */
  public void applyTo(ResumeJob job) {
    Optional.ofNullable(dataName).ifPresent(job::data);
    Optional.ofNullable(sourceName).ifPresent(job::source);
  }
}

package rectiflow.apps.config;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.UnaryOperator;
import rectiflow.flows.schema.TableSchema;
import rectiflow.nn.weights.Weights;

/**
 * What a run is trained on. A name is an absolute path, a built-in name, or empty if there is none.
 *
 * @param name the dataset
 * @param labelColumn the table's class column, which stays out of examples even if classes are
 *     ignored
 * @param source the source dataset
 * @param sourceSchema the columns of the source dataset, or else of the data
 * @param initialWeights the file of the initial weights, which for a student are its teacher's
 * @param fingerprints the checksums of those three
 * @param runDirectory where the run was when these paths were valid; empty if that is unknown
 */
public record DataConfig(
    String name,
    String labelColumn,
    String source,
    TableSchema sourceSchema,
    String initialWeights,
    Fingerprints fingerprints,
    String runDirectory) {
  /** For a run whose directory is not known yet. */
  public DataConfig(
      String name,
      String labelColumn,
      String source,
      TableSchema sourceSchema,
      String initialWeights,
      Fingerprints fingerprints) {
    this(name, labelColumn, source, sourceSchema, initialWeights, fingerprints, "");
  }

  /** For a model file, which records no data. */
  public static DataConfig createEmpty(TableSchema schema) {
    return new DataConfig("", "", "", schema, "", new Fingerprints("", "", ""));
  }

  /** The config of a run in {@code directory}, with the paths of files that have moved with it. */
  public DataConfig relocate(Path directory) {
    Path current = directory.toAbsolutePath().normalize();
    UnaryOperator<String> resolvePath =
        stored -> {
          Path path = Path.of(stored);
          Path previous = Path.of(runDirectory);
          if (!path.isAbsolute() || !previous.isAbsolute() || Files.exists(path)) {
            return stored;
          }
          Path moved = current.resolve(previous.relativize(path)).normalize();
          return Files.exists(moved) ? moved.toString() : stored;
        };
    return new DataConfig(
        resolvePath.apply(name),
        labelColumn,
        resolvePath.apply(source),
        sourceSchema,
        resolvePath.apply(initialWeights),
        fingerprints,
        current.toString());
  }

  /** The same data at other paths. */
  public DataConfig withNames(String newName, String newSource) {
    return new DataConfig(
        newName, labelColumn, newSource, sourceSchema, initialWeights, fingerprints);
  }

  /** The same data with other initial weights. */
  public DataConfig withInitialWeights(Path file, Weights weights) {
    return new DataConfig(
        name,
        labelColumn,
        source,
        sourceSchema,
        file.toAbsolutePath().normalize().toString(),
        new Fingerprints(fingerprints.data(), fingerprints.source(), Checksum.of(weights)));
  }
}

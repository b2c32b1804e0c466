package rectiflow.apps.run;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import rectiflow.apps.config.ConfigTree;
import rectiflow.apps.config.DataConfig;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.data.load.DatasetResolver;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Backend;
import rectiflow.flows.Flow;
import rectiflow.flows.FlowFile;
import rectiflow.flows.model.FlowConfig;
import rectiflow.flows.model.FlowMetadata;
import rectiflow.flows.model.ModelFormat;
import rectiflow.flows.schema.Schema;
import rectiflow.nn.weights.Safetensors;
import rectiflow.nn.weights.Weights;

/**
 * A model on disk, in a run directory or as a single file, whose weights are not loaded yet.
 *
 * @param file its safetensors file
 * @param metadata its metadata; a run's config has precedence for the sampling defaults
 * @param data what it was trained on, which only a run records
 */
public record StoredModel(Path file, FlowMetadata metadata, DataConfig data) {
  /** Opens a run directory or a model file. */
  public static StoredModel open(Path path) throws IOException {
    if (!Files.isRegularFile(path)) {
      RunDirectory run = new RunDirectory(path);
      return of(run, run.readConfig());
    }
    FlowMetadata metadata = FlowFile.readMetadata(Safetensors.read(path), path);
    // The schema of a custom network's file may be unknown, so that is reported first.
    metadata.createNetwork();
    return new StoredModel(path, metadata, DataConfig.createEmpty(metadata.schema().table()));
  }

  /** The model of a run. */
  public static StoredModel of(RunDirectory run, RunConfig config) {
    if (!run.contains(RunFile.MODEL)) {
      throw new InvalidInputException(
          "%s has no %s yet; if its training has stopped, %s",
          run.path(), RunFile.MODEL.relativePath, run.formatResumeHint());
    }
    return new StoredModel(run.resolve(RunFile.MODEL), config.model(), config.data());
  }

  /** Its shapes, class names and columns. */
  public Schema getSchema() {
    return metadata.schema();
  }

  /** Whether samples start from noise, and not from a source dataset. */
  public boolean startsFromNoise() {
    return metadata.flow().source() == FlowConfig.SourceType.GAUSSIAN;
  }

  /** Creates a reader of datasets in this model's layout. */
  public ModelData createDataReader(DatasetResolver resolver) {
    return new ModelData(metadata, data, resolver);
  }

  /** Loads the weights. A source dataset is read only if start points are sampled from it. */
  public Flow load(DatasetResolver resolver, Backend backend) throws IOException {
    Weights weights = Safetensors.read(file);
    // Another normalizer or path would still load, and give wrong samples.
    Optional<String> difference =
        ModelFormat.readMetadata(weights, file).flatMap(this::findDifference);
    if (difference.isPresent()) {
      throw new InvalidInputException(
          "%s does not match %s: they differ in '%s', so one is corrupt or from another run; restore it, or import the weights with train --init",
          file, RunFile.CONFIG.relativePath, difference.get());
    }
    try {
      return FlowFile.assembleFlow(
          weights, metadata, createDataReader(resolver).createLazySource(), backend);
    } catch (InvalidInputException exception) {
      throw new InvalidInputException(
          "cannot load %s: %s", file, String.valueOf(exception.getMessage()));
    }
  }

  private Optional<String> findDifference(FlowMetadata stored) {
    Map<String, String> expected = ConfigTree.getImmutableSettings(metadata);
    if (stored.flow().source() == FlowConfig.SourceType.UNRECORDED) {
      expected.keySet().removeAll(Set.of("flow.source", "flow.supports_unconditional"));
    }
    return ConfigTree.findDifference(expected, stored);
  }
}

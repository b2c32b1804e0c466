package rectiflow.apps.train;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Training;
import rectiflow.flows.model.FlowConfig;
import rectiflow.flows.model.FlowMetadata;
import rectiflow.flows.model.ModelFormat;
import rectiflow.flows.model.NetworkConfig;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.path.PathType;
import rectiflow.flows.schema.Schema;
import rectiflow.nn.weights.Safetensors;
import rectiflow.nn.weights.Weights;

/** The weights that a new run starts from, with their metadata if Rectiflow wrote them. */
record InitialWeights(Path file, Weights weights, Optional<FlowMetadata> metadata) {
  static InitialWeights read(Path file) throws IOException {
    Weights weights = Safetensors.read(file);
    return new InitialWeights(file, weights, ModelFormat.readMetadata(weights, file));
  }

  Optional<NetworkConfig> getNetwork() {
    return metadata
        .map(FlowMetadata::network)
        .filter(network -> !(network instanceof NetworkConfig.CustomConfig));
  }

  Optional<Schema> getNamedSchema() {
    return metadata.map(FlowMetadata::schema).filter(Schema::hasNames);
  }

  /** Makes the stored model the default of a training. An import takes over all of it. */
  void applyDefaults(Training training, DatasetBundle data, boolean isImport) {
    if (metadata.isEmpty()) {
      return;
    }
    FlowConfig flow = metadata.get().flow();
    if (isImport || flow.path().type() != PathType.CUSTOM) {
      training.path(flow.path().create()).predict(flow.prediction());
    }
    // Further training on another table needs that table's statistics.
    if (isImport || (data.isImages() && flow.normalizer().supportsSize(1))) {
      training.normalizer(flow.normalizer());
    }
    if (isImport) {
      getNamedSchema().ifPresent(schema -> checkSchema(schema, data));
      Objective objective = flow.objective().create();
      if (objective.needsPairs()) {
        throw createObjectiveError(flow);
      }
      training.objective(objective).coupling(flow.coupling());
    }
    if (isImport && flow.source() != FlowConfig.SourceType.UNRECORDED) {
      training.adjustSampling(_ -> metadata.get().sampling());
      if (!flow.supportsUnconditional()) {
        training.labelDropout(0);
      }
    }
  }

  /** Throws if an imported model would be sampled from another source or with another objective. */
  void checkImport(FlowConfig imported) {
    metadata
        .map(FlowMetadata::flow)
        .ifPresent(flow -> {
          if (!flow.objective().equals(imported.objective())) {
            throw createObjectiveError(flow);
          }
          if (flow.source() != FlowConfig.SourceType.UNRECORDED
              && flow.source() != imported.source()) {
            throw new InvalidInputException(
                flow.source() == FlowConfig.SourceType.GAUSSIAN
                    ? "%s was trained from noise; leave --source out"
                    : "%s was trained from a source dataset; name it with --source",
                file);
          }
        });
  }

  private static void checkSchema(Schema schema, DatasetBundle data) {
    data.tableSchema().requireCompatible(schema.table(), data.name());
    if (!schema.classNames().equals(data.classNames())) {
      throw new InvalidInputException(
          "the weights have the classes %s, but %s has %s; give the --data%s that they were trained with",
          schema.classNames(),
          data.name(),
          data.classNames(),
          schema.table().label().isEmpty() ? "" : " and the --label " + schema.table().label());
    }
  }

  private InvalidInputException createObjectiveError(FlowConfig flow) {
    return new InvalidInputException(
        "%s was trained with another objective (%s), so the imported run would be sampled wrongly; sample that file or its run instead",
        file, flow.objective().name());
  }
}

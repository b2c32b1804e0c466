package rectiflow.flows.model;

import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import rectiflow.core.InvalidInputException;
import rectiflow.nn.weights.Weights;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** Writes {@link FlowMetadata} into weights, and reads it in any released format. */
public final class ModelFormat {
  private static final String METADATA_KEY = "rectiflow";

  private ModelFormat() {}

  /** The weights with this metadata in place of any other. */
  public static Weights attachMetadata(Weights weights, FlowMetadata metadata) {
    return weights.withMetadata(
        Map.of("format", "pt", METADATA_KEY, Json.MAPPER.writeValueAsString(metadata)));
  }

  /** The metadata of weights from {@code file}; empty if Rectiflow did not write them. */
  public static Optional<FlowMetadata> readMetadata(Weights weights, Path file) {
    try {
      Map<String, String> entries = weights.metadata();
      return Optional.ofNullable(entries.get(METADATA_KEY))
          .map(text -> parse(Json.MAPPER.readTree(text), file))
          .or(() ->
              Optional.ofNullable(entries.get(Format1LibraryModel.METADATA_KEY))
                  .map(text ->
                      Json.convert(Json.MAPPER.readTree(text), Format1LibraryModel.class)
                          .migrate()));
    } catch (JacksonException exception) {
      throw new InvalidInputException(
          "the metadata of %s is corrupt: %s", file, Json.describeError(exception));
    }
  }

  private static FlowMetadata parse(JsonNode tree, Path file) {
    int version = tree.path("format_version").asInt(1);
    FlowMetadata.checkVersion(file, version);
    return version == 1
        ? Json.convert(tree, Format1RunModel.class).migrateWithoutConfig()
        : Json.convert(tree, FlowMetadata.class);
  }
}

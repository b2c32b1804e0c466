package rectiflow.flows.model;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.annotation.Nulls;
import java.util.Objects;
import java.util.stream.Collectors;
import rectiflow.core.tensor.Shape;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.DatabindException;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.MapperFeature;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.annotation.JsonDeserialize;
import tools.jackson.databind.cfg.EnumFeature;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.util.StdConverter;

/**
 * Strict JSON for stored records: snake_case keys, kebab-case enums, and no missing or unknown key.
 */
public final class Json {
  /** The mapper. */
  public static final JsonMapper MAPPER =
      JsonMapper.builder()
          .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
          .enumNamingStrategy((_, _, name) -> EnumNames.format(name))
          .changeDefaultNullHandling(_ -> JsonSetter.Value.construct(Nulls.FAIL, Nulls.FAIL))
          .enable(
              DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES,
              DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          // Format 1 has some enums in upper case.
          .enable(MapperFeature.ACCEPT_CASE_INSENSITIVE_ENUMS)
          // Only record components are stored, and never a derived getter or a display name.
          .enable(MapperFeature.INFER_RECORD_GETTERS_FROM_COMPONENTS_ONLY)
          .disable(EnumFeature.READ_ENUMS_USING_TO_STRING, EnumFeature.WRITE_ENUMS_USING_TO_STRING)
          .addMixIn(Shape.class, ShapeMixIn.class)
          .build();

  private Json() {}

  /** Converts a tree to a record. */
  public static <T> T convert(JsonNode tree, Class<T> type) {
    // An empty object reports the first missing key, where a null would be returned as it is.
    return MAPPER.treeToValue(tree.isObject() ? tree : MAPPER.createObjectNode(), type);
  }

  /** Names the key at which parsing failed. */
  public static String describeError(JacksonException exception) {
    return exception instanceof DatabindException
        ? exception.getPath().stream()
            .map(JacksonException.Reference::getPropertyName)
            .filter(Objects::nonNull)
            .collect(Collectors.joining(".", "'", "' is missing, unknown or invalid"))
        : "it is truncated, or not valid JSON";
  }

  /** Stores a shape as an array. */
  @JsonDeserialize(converter = ShapeConverter.class)
  private interface ShapeMixIn {
    @JsonValue
    int[] dims();
  }

  private static final class ShapeConverter extends StdConverter<int[], Shape> {
    @Override
    public Shape convert(int[] dims) {
      return Shape.of(dims);
    }
  }
}

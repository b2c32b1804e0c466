package rectiflow.apps.config;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;

/** Lists and compares configs by their keys in {@code config.json}. */
public final class ConfigTree {
  /** The keys that do not determine the weights, and may change when a run is resumed. */
  private static final Pattern MUTABLE_KEY =
      Pattern.compile(
          "((model\\.)?sampling|output|training\\.length)\\..*|data\\.(name|source|initial_weights|run_directory)|training\\.earlier_lengths|compute\\.(thread|process)_count");

  private ConfigTree() {}

  /** The first of the {@code expected} keys at which a config has another value. */
  public static Optional<String> findDifference(Map<String, String> expected, Record config) {
    Map<String, String> actual = flatten(config);
    return expected.keySet().stream()
        .filter(key -> !Objects.equals(expected.get(key), actual.get(key)))
        .findFirst();
  }

  /** The settings that a run keeps from its start to its end. */
  public static Map<String, String> getImmutableSettings(Record config) {
    Map<String, String> values = flatten(config);
    values.keySet().removeIf(MUTABLE_KEY.asMatchPredicate());
    return values;
  }

  /** Each value as text, under a key such as {@code optimizer.adam.beta1}. */
  public static Map<String, String> flatten(Record config) {
    Map<String, String> values = new LinkedHashMap<>();
    addValues("", ConfigJson.MAPPER.valueToTree(config), values);
    return values;
  }

  private static void addValues(String path, JsonNode node, Map<String, String> values) {
    if (node.isObject()) {
      node.forEachEntry(
          (key, child) -> addValues(path.isEmpty() ? key : path + "." + key, child, values));
    } else {
      values.put(
          path,
          node.isArray()
              ? node.valueStream().map(ConfigTree::formatValue).collect(Collectors.joining(", "))
              : formatValue(node));
    }
  }

  private static String formatValue(JsonNode node) {
    return node.isString() ? node.asString() : node.toString();
  }
}

package rectiflow.apps.report;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import rectiflow.apps.config.ConfigTree;
import rectiflow.apps.config.RunConfig;

/** A run's config as the tables of its report. */
final class SettingsTables {
  private static final int MAX_VALUE_LENGTH = 400;

  /** The keys that mean nothing to a reader. */
  private static final Pattern INTERNAL_KEY =
      Pattern.compile(
          "(fingerprints|source_schema|flow\\.normalizer|sampling|schema\\.table)\\..*|format_version|run_directory|schema\\.has_names");

  private SettingsTables() {}

  static List<Map<String, Object>> create(RunConfig config) {
    Map<String, String> data = flatten(config.data());
    data.put("columns", String.join(", ", config.model().schema().table().getNames()));
    Map<String, String> sampling = flatten(config.model().sampling());
    List<Map<String, Object>> tables =
        new ArrayList<>(
            List.of(
                createTable("Data", data),
                createTable("Model", flatten(config.model())),
                createTable("Training", flatten(config.training())),
                createTable("Sampling", sampling),
                createTable("Compute", flatten(config.compute()))));
    if (config.hasTeacher()) {
      tables.add(
          createTable(
              "Pairs",
              config.pairs().reusesPairs()
                  ? Map.of("reuses_pairs", "true")
                  : ConfigTree.flatten(config.pairs())));
    }
    return tables;
  }

  private static Map<String, String> flatten(Record config) {
    Map<String, String> values = ConfigTree.flatten(config);
    values.keySet().removeIf(INTERNAL_KEY.asMatchPredicate());
    return values;
  }

  private static Map<String, Object> createTable(String title, Map<String, String> values) {
    return Templates.createEntry(
        title,
        values.entrySet().stream()
            .filter(entry ->
                !entry.getValue().isEmpty()
                    && !(entry.getKey().endsWith("step_count") && entry.getValue().equals("0")))
            .map(entry ->
                Templates.createEntry(
                    entry.getKey().replaceAll("[._]", " "), truncate(entry.getValue())))
            .toList());
  }

  private static String truncate(String text) {
    return text.length() <= MAX_VALUE_LENGTH ? text : text.substring(0, MAX_VALUE_LENGTH) + " ...";
  }
}

package rectiflow.apps.eval;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import rectiflow.flows.eval.EvaluationResult;
import rectiflow.flows.model.EnumNames;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** Formats an evaluation as a table or as JSON. */
public final class EvaluationFormat {
  private EvaluationFormat() {}

  /** One object, with the primary row's scores at its top level. */
  public static String formatJson(EvaluationResult result) {
    EvaluationResult.Config config = result.config();
    ObjectNode root = JsonNodeFactory.instance.objectNode();
    root.put("data", config.dataName())
        .put("count", config.sampleCount())
        .put("guidance", config.guidance())
        .put("guidance_built_in", config.isGuidanceBuiltIn())
        .put("seed", config.seed())
        .put("measure", result.measure())
        .put("straightness", result.paths().straightness())
        .put("transport_cost", result.paths().transportCost());
    putRow(result.primary(), root);
    result.memorization().ifPresent(stats -> root.put("nearest_distance", stats.sampleDistance()));
    ObjectNode baseline = root.putObject("real");
    result.baseline().forEach(baseline::put);
    result
        .memorization()
        .ifPresent(stats -> baseline.put("nearest_distance", stats.heldOutDistance()));
    ArrayNode rows = root.putArray("quality");
    result.quality().forEach(row -> putRow(row, rows.addObject()));
    return root.toPrettyString();
  }

  private static void putRow(EvaluationResult.Row row, ObjectNode object) {
    object.put("solver", EnumNames.format(row.solver()));
    row.stepCount().ifPresent(stepCount -> object.put("steps", stepCount));
    object.put("evaluations", row.evaluationCount());
    row.scores().forEach(object::put);
  }

  /** The summary and the table, for a terminal. */
  public static String formatText(EvaluationResult result) {
    List<List<String>> table = createTable(result);
    List<String> lines = new ArrayList<>(createSummary(result));
    lines.add("");
    for (List<String> row : table) {
      StringBuilder line = new StringBuilder();
      for (int column = 0; column < row.size(); column++) {
        int index = column;
        int width = table.stream().mapToInt(cells -> cells.get(index).length()).max().orElseThrow();
        String padding = " ".repeat(width - row.get(column).length());
        line.append(column == 0 ? row.get(column) + padding : "  " + padding + row.get(column));
      }
      lines.add(line.toString());
    }
    return String.join(System.lineSeparator(), lines);
  }

  static List<String> createSummary(EvaluationResult result) {
    EvaluationResult.Config config = result.config();
    String guidance =
        config.isGuidanceBuiltIn()
            ? "the guidance of its pairs"
            : "guidance "
                + BigDecimal.valueOf(config.guidance()).stripTrailingZeros().toPlainString();
    List<String> lines = new ArrayList<>();
    lines.add(
        String.format(
            Locale.ROOT,
            "Samples: %,d at %s and seed %d, against %s",
            config.sampleCount(),
            guidance,
            config.seed(),
            config.dataName()));
    lines.add("Straightness: " + formatNumber(result.paths().straightness()) + " (0 is straight)");
    lines.add("Transport cost: " + formatNumber(result.paths().transportCost()));
    result
        .memorization()
        .ifPresent(stats ->
            lines.add(
                "Distance to the nearest training example: %s, and %s for held-out examples (much less means memorization)"
                    .formatted(
                        formatNumber(stats.sampleDistance()),
                        formatNumber(stats.heldOutDistance()))));
    lines.add("Quality by " + result.measure() + " (* what 'sample' gives with these options):");
    return lines;
  }

  /** The headings, a row for each solver, and the real-data baseline. */
  static List<List<String>> createTable(EvaluationResult result) {
    List<List<String>> rows = new ArrayList<>();
    rows.add(
        createRow(
            "solver",
            "NFE",
            result.baseline().keySet().stream().map(EvaluationFormat::formatHeading)));
    for (EvaluationResult.Row row : result.quality()) {
      String name =
          EnumNames.format(row.solver())
              + (row.stepCount().isPresent() ? " " + row.stepCount().getAsInt() : "")
              + (row.equals(result.primary()) ? " *" : "");
      rows.add(
          createRow(
              name,
              Integer.toString(row.evaluationCount()),
              row.scores().values().stream().map(EvaluationFormat::formatNumber)));
    }
    rows.add(
        createRow(
            "real data",
            "",
            result.baseline().values().stream().map(EvaluationFormat::formatNumber)));
    return rows;
  }

  static String formatHeading(String scoreName) {
    return scoreName.replace('_', ' ').replace("w2", "W2").replace("frechet", "Frechet");
  }

  private static List<String> createRow(
      String name, String evaluationCount, Stream<String> scores) {
    return Stream.concat(Stream.of(name, evaluationCount), scores).toList();
  }

  private static String formatNumber(double value) {
    return String.format(Locale.ROOT, value >= 1000 ? "%,.0f" : "%.4g", value);
  }
}

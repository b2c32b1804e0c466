package rectiflow.apps.cli.options;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import rectiflow.apps.data.CsvOptions;
import rectiflow.flows.schema.DecimalSeparator;
import rectiflow.flows.schema.TableSchema;

/** The options that say how {@code train} reads a table. */
final class TableOptions {
  @Option(names = "--label", paramLabel = "COLUMN", description = "The table's class column.")
  private String labelColumn = "";

  @Option(
      names = "--drop",
      paramLabel = "COLUMN",
      description = "Leave this column out. May be repeated.")
  private List<String> droppedColumns = new ArrayList<>();

  @Option(
      names = "--categories",
      paramLabel = "COLUMN",
      description = "Treat this column as categorical, even numbers or NA. May be repeated.")
  private List<String> categoricalColumns = new ArrayList<>();

  @Option(
      names = "--decimal",
      paramLabel = "MARK",
      description =
          "The decimal separator, point or comma, if numbers such as 1,234 are ambiguous.")
  private @Nullable DecimalSeparator separator;

  CsvOptions resolve(TableSchema expected) {
    return new CsvOptions(
        labelColumn,
        false,
        expected,
        droppedColumns,
        categoricalColumns,
        separator == null ? expected.decimal() : List.of(separator));
  }
}

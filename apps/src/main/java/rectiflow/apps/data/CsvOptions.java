package rectiflow.apps.data;

import java.util.List;
import rectiflow.flows.schema.DecimalSeparator;
import rectiflow.flows.schema.TableSchema;

/**
 * The options for reading a table.
 *
 * @param label the name of the label column, or "" for none
 * @param labelMayBeAbsent whether the label column is optional
 * @param expected the schema that the table must match, or {@link TableSchema#NONE}
 * @param dropped the columns to exclude
 * @param categorical the columns to read as categorical, whatever their cells contain
 * @param decimal the decimal separators allowed in an ambiguous number such as 1,234
 */
public record CsvOptions(
    String label,
    boolean labelMayBeAbsent,
    TableSchema expected,
    List<String> dropped,
    List<String> categorical,
    List<DecimalSeparator> decimal) {
  /** Creates options that keep every column and infer its type. */
  public CsvOptions(String label, boolean labelMayBeAbsent, TableSchema expected) {
    this(label, labelMayBeAbsent, expected, List.of(), List.of(), expected.decimal());
  }

  /** Whether cells such as {@code NA} in the label column are class names, not missing values. */
  public boolean hasLiteralClasses() {
    return categorical.contains(label)
        || (expected.literalClasses() && label.equals(expected.label()));
  }

  /** Returns options for a table that must match {@code schema}. */
  public static CsvOptions like(TableSchema schema) {
    return new CsvOptions(schema.label(), true, schema);
  }
}

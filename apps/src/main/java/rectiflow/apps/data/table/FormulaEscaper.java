package rectiflow.apps.data.table;

import java.util.regex.Pattern;
import rectiflow.flows.schema.DecimalSeparator;

/** Prevents CSV injection: a leading apostrophe stops a spreadsheet from evaluating a cell. */
final class FormulaEscaper {
  /** Also matches leading apostrophes, so that escaping is reversible. */
  private static final Pattern FORMULA = Pattern.compile("'*+[-+=@\t\r].*", Pattern.DOTALL);

  private FormulaEscaper() {}

  static String escape(String cell) {
    return !DecimalSeparator.POINT.matches(cell) && FORMULA.matcher(cell).matches()
        ? "'" + cell
        : cell;
  }

  static String unescape(String cell) {
    return cell.startsWith("'") && FORMULA.matcher(cell).matches() ? cell.substring(1) : cell;
  }
}

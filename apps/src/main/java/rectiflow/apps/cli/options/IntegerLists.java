package rectiflow.apps.cli.options;

import java.util.Arrays;
import java.util.List;
import rectiflow.core.InvalidInputException;

/** Parses an option's list. Picocli's own lists append when repeated, while these override. */
public final class IntegerLists {
  private IntegerLists() {}

  /** Parses comma-separated integers, or {@code none}. */
  public static List<Integer> parse(String text, String option) {
    try {
      return text.equals("none")
          ? List.of()
          : Arrays.stream(text.split(",", -1)).map(String::strip).map(Integer::valueOf).toList();
    } catch (NumberFormatException _) {
      throw new InvalidInputException(
          "%s takes comma-separated integers, but got '%s'", option, text);
    }
  }
}

package rectiflow.apps.terminal;

import java.util.Locale;

/** Formats a count and a noun for messages. */
public final class Plurals {
  private Plurals() {}

  /** Returns, for example, "1 row" or "2,000 rows". */
  public static String format(long count, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", count, noun, count == 1 ? "" : "s");
  }
}

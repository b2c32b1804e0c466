package rectiflow.apps.terminal;

/** Quotes arguments, so that printed commands can be pasted into a POSIX shell. */
public final class ShellQuoting {
  private ShellQuoting() {}

  /** Returns {@code text} as a single shell argument. */
  public static String quote(Object text) {
    String argument = text.toString();
    return argument.matches("[\\w./-]+") ? argument : "'" + argument.replace("'", "'\\''") + "'";
  }
}

package rectiflow.core;

import java.util.Locale;

/**
 * Invalid input from the caller. The message states the cause and is suitable for display to a
 * user.
 */
public sealed class InvalidInputException extends IllegalArgumentException
    permits MemoryLimitException {
  private static final long serialVersionUID = 1;

  /** Formats the message as {@link String#format} does, the same in every locale. */
  @SuppressWarnings("AnnotateFormatMethod") // The annotation would add a dependency.
  public InvalidInputException(String format, Object... arguments) {
    super(String.format(Locale.ROOT, format, arguments));
  }
}

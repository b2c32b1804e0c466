package rectiflow.core;

import java.util.Locale;

/** Valid input that needs more memory than is available. */
public final class MemoryLimitException extends InvalidInputException {
  private static final long serialVersionUID = 1;

  private final String detail;

  /** Appends the default hint to {@code detail}, which states the required and available memory. */
  public MemoryLimitException(String detail) {
    this(detail, "use a smaller batch, count or width");
  }

  private MemoryLimitException(String detail, String hint) {
    super("%s; %s", detail, hint);
    this.detail = detail;
  }

  /** A copy with a more specific hint. */
  public MemoryLimitException withHint(String hint) {
    return new MemoryLimitException(detail, hint);
  }

  /** An exception for a computation whose {@code neededBytes} exceed {@code allowedBytes}. */
  public static MemoryLimitException of(long neededBytes, long allowedBytes, String memoryName) {
    return new MemoryLimitException(
        String.format(
            Locale.ROOT,
            "this needs %.1f GB, but the limit is %.1f GB of %s",
            neededBytes / 1e9,
            allowedBytes / 1e9,
            memoryName));
  }
}

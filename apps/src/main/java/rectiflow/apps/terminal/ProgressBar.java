package rectiflow.apps.terminal;

import java.io.PrintWriter;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.function.LongSupplier;

/**
 * Reports progress: as one line that is redrawn on a terminal, and as periodic plain lines
 * otherwise.
 */
public final class ProgressBar implements AutoCloseable {
  private static final int BAR_WIDTH = 16;
  private static final int STANDARD_ERROR = 2;
  private static final long REDRAW_INTERVAL_NANOS = 200_000_000;
  private static final long LINE_INTERVAL_NANOS = 10_000_000_000L;
  private static final String ERASE_LINE = "\r\033[K";

  private final PrintWriter out;
  private final boolean isTerminal;
  private final LongSupplier clock;
  private long startNanos;
  private double startFraction;
  private long nextUpdateNanos;
  private boolean isVisible;

  /** Creates a bar that starts now. {@code clock} returns monotonic nanoseconds. */
  public ProgressBar(PrintWriter out, boolean isTerminal, LongSupplier clock) {
    this.out = out;
    this.isTerminal = isTerminal;
    this.clock = clock;
    startNanos = clock.getAsLong();
    nextUpdateNanos = startNanos + (isTerminal ? 0 : LINE_INTERVAL_NANOS / 2);
  }

  /** Whether standard error is a terminal. {@link System#console} covers only input and output. */
  @SuppressWarnings("restricted")
  public static boolean isStandardErrorTerminal() {
    Linker linker = Linker.nativeLinker();
    Optional<MemorySegment> isatty = linker.defaultLookup().find("isatty");
    try {
      return isatty.isPresent()
          && (int)
                  linker
                      .downcallHandle(
                          isatty.get(),
                          FunctionDescriptor.of(ValueLayout.JAVA_INT, ValueLayout.JAVA_INT))
                      .invokeExact(STANDARD_ERROR)
              == 1;
    } catch (Throwable impossible) {
      throw new AssertionError("isatty cannot throw", impossible);
    }
  }

  /** Restarts the ETA estimate for a resumed job, of which {@code fraction} is already complete. */
  public void restartAt(double fraction) {
    startNanos = clock.getAsLong();
    startFraction = fraction;
  }

  /** Whether the next update is due. This method does not allocate. */
  public boolean isDue() {
    return clock.getAsLong() - nextUpdateNanos >= 0;
  }

  /** Shows the completed {@code fraction}, {@code details} and the ETA. */
  public void update(double fraction, String details) {
    long now = clock.getAsLong();
    nextUpdateNanos = now + (isTerminal ? REDRAW_INTERVAL_NANOS : LINE_INTERVAL_NANOS);
    String eta =
        fraction > startFraction
            ? formatDuration((now - startNanos) / 1e9 * (1 - fraction) / (fraction - startFraction))
            : "?";
    String text =
        String.format(Locale.ROOT, "%3d%%  %s  %s left", (int) (100 * fraction), details, eta);
    if (isTerminal) {
      int filledWidth = (int) (BAR_WIDTH * fraction);
      out.print(
          ERASE_LINE
              + "["
              + "#".repeat(filledWidth)
              + "-".repeat(BAR_WIDTH - filledWidth)
              + "] "
              + text);
      out.flush();
      isVisible = true;
    } else {
      out.println(text);
    }
  }

  /** Erases the bar and prints {@code line}, which later updates do not overwrite. */
  public void printLine(String line) {
    clear();
    out.println(line);
  }

  /** Formats {@code seconds} as m:ss or h:mm:ss. */
  public static String formatDuration(double seconds) {
    Duration time = Duration.ofSeconds(Math.round(seconds));
    return time.toHours() > 0
        ? String.format(
            Locale.ROOT, "%d:%02d:%02d", time.toHours(), time.toMinutesPart(), time.toSecondsPart())
        : String.format(Locale.ROOT, "%d:%02d", time.toMinutes(), time.toSecondsPart());
  }

  @Override
  public void close() {
    clear();
  }

  /** Erases the bar from the terminal. */
  public void clear() {
    if (isVisible) {
      out.print(ERASE_LINE);
      out.flush();
      isVisible = false;
    }
  }
}

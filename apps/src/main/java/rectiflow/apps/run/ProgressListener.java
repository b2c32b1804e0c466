package rectiflow.apps.run;

import java.util.function.DoubleConsumer;
import rectiflow.apps.terminal.ProgressBar;

/** Shows the completed fraction of a task, or of several in sequence, on a progress bar. */
public final class ProgressListener implements DoubleConsumer {
  private final ProgressBar bar;
  private final String label;
  private double lastFraction = Double.POSITIVE_INFINITY;

  /** Shows {@code label} beside the bar. */
  public ProgressListener(ProgressBar bar, String label) {
    this.bar = bar;
    this.label = label;
  }

  @Override
  public void accept(double fraction) {
    if (fraction < lastFraction) {
      bar.restartAt(fraction);
    }
    lastFraction = fraction;
    if (bar.isDue()) {
      bar.update(fraction, label);
    }
  }
}

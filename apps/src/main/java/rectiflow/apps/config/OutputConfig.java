package rectiflow.apps.config;

/**
 * What a run writes during training.
 *
 * @param checkpointEvery the steps between checkpoints; 0 to schedule them by time
 * @param report whether it writes the test loss, previews and the HTML report
 */
public record OutputConfig(long checkpointEvery, boolean report) {
  /** Checkpoints by time, and a report. */
  public static final OutputConfig DEFAULT = new OutputConfig(0, true);
}

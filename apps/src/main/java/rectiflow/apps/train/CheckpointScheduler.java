package rectiflow.apps.train;

import rectiflow.flows.Trainer;

/** Decides when the next checkpoint and the next preview are due. */
final class CheckpointScheduler {
  private static final double CHECKPOINT_INTERVAL_SECONDS = 30;

  // Checkpoints and previews are spaced to take at most these fractions of the time.
  private static final double MAX_CHECKPOINT_OVERHEAD = 0.01;
  private static final double MAX_PREVIEW_OVERHEAD = 0.03;

  // A preview is due after this many examples, or a quarter of a shorter run, or this much time.
  private static final long PREVIEW_INTERVAL_EXAMPLES = 50_000;
  private static final long MIN_PREVIEW_INTERVAL_EXAMPLES = 2_000;
  private static final double PREVIEW_INTERVAL_SECONDS = 300;
  private static final double MIN_PREVIEW_INTERVAL_SECONDS = 3;

  /** In a run with fast steps, previews are also at least this fraction of the budget apart. */
  private static final double MIN_PREVIEW_INTERVAL_PROGRESS = 0.1;

  private final Trainer trainer;
  private final long checkpointIntervalSteps;
  private double nextCheckpointSeconds;
  private long lastPreviewExampleCount;
  private double lastPreviewProgress;
  private double lastPreviewSeconds;
  private double lastPreviewDuration;

  CheckpointScheduler(Trainer trainer, long checkpointIntervalSteps) {
    this.trainer = trainer;
    this.checkpointIntervalSteps = checkpointIntervalSteps;
    recordCheckpoint(0);
    recordPreview(0);
  }

  boolean isCheckpointDue() {
    return checkpointIntervalSteps > 0
        ? trainer.steps() % checkpointIntervalSteps == 0
        : trainer.seconds() >= nextCheckpointSeconds;
  }

  boolean isPreviewDue() {
    long exampleCount = trainer.getExampleCount() - lastPreviewExampleCount;
    double progress = trainer.getProgress() - lastPreviewProgress;
    boolean hasAdvanced =
        (exampleCount >= PREVIEW_INTERVAL_EXAMPLES && progress >= MIN_PREVIEW_INTERVAL_PROGRESS)
            || (exampleCount >= MIN_PREVIEW_INTERVAL_EXAMPLES && progress >= 0.25);
    return trainer.seconds() - lastPreviewSeconds
        >= Math.max(
            lastPreviewDuration / MAX_PREVIEW_OVERHEAD,
            hasAdvanced ? MIN_PREVIEW_INTERVAL_SECONDS : PREVIEW_INTERVAL_SECONDS);
  }

  void recordCheckpoint(double duration) {
    nextCheckpointSeconds =
        trainer.seconds()
            + Math.max(CHECKPOINT_INTERVAL_SECONDS, duration / MAX_CHECKPOINT_OVERHEAD);
  }

  void recordPreview(double duration) {
    lastPreviewDuration = duration;
    lastPreviewExampleCount = trainer.getExampleCount();
    lastPreviewProgress = trainer.getProgress();
    lastPreviewSeconds = trainer.seconds();
  }
}

package rectiflow.apps.cli.options;

import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import rectiflow.apps.train.RunJob;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Budget;
import rectiflow.flows.Training;

/** The options of every command that trains: its directory, its budget, and what it saves. */
public final class RunOptions {
  @Option(
      names = "--out",
      paramLabel = "RUN",
      description =
          "A new or empty directory. Default: runs/DATA-1, runs/DATA-2 and so on; for reflow and distill, a numbered one beside the teacher.")
  private @Nullable Path outputDirectory;

  @Option(
      names = "--resume",
      paramLabel = "RUN",
      description =
          "Continue a run with its stored settings. A larger --steps, --epochs or --minutes extends it.")
  private @Nullable Path resumedDirectory;

  @Option(names = "--steps", paramLabel = "N", description = "Train for N steps.")
  private @Nullable Long stepCount;

  @Option(names = "--epochs", paramLabel = "N", description = "Train for N passes over the data.")
  private @Nullable Double epochCount;

  @Option(names = "--minutes", paramLabel = "X", description = "Train for X minutes.")
  private @Nullable Double minutes;

  @Option(
      names = "--micro-batch",
      paramLabel = "N",
      description =
          "Accumulate gradients over at most N examples at once, to save memory. Default: the whole batch.")
  private @Nullable Integer microBatchSize;

  @Option(
      names = "--checkpoint-every",
      paramLabel = "N",
      description = "Steps between checkpoints. Default: one every 30 seconds.")
  private @Nullable Long checkpointInterval;

  @Option(names = "--no-report", description = "Skip the test loss, the previews and report.html.")
  private boolean skipsReport;

  /** The directory of a new run, if one is named. */
  public Optional<Path> getOutputDirectory() {
    return Optional.ofNullable(outputDirectory);
  }

  /** The run to resume, if one is named. */
  public Optional<Path> getResumedDirectory() {
    if (resumedDirectory != null
        && outputDirectory != null
        && !outputDirectory
            .toAbsolutePath()
            .normalize()
            .equals(resumedDirectory.toAbsolutePath().normalize())) {
      throw new InvalidInputException(
          "--resume continues a run in its own directory; leave --out out, or copy the directory first");
    }
    return Optional.ofNullable(resumedDirectory);
  }

  /** Applies the budget and the output settings. */
  public void applyTo(RunJob<?> job) {
    if (Stream.of(stepCount, epochCount, minutes).filter(Objects::nonNull).count() > 1) {
      throw new InvalidInputException("give only one of --steps, --epochs and --minutes");
    }
    Optional.ofNullable(stepCount).map(Budget::steps).ifPresent(job::budget);
    Optional.ofNullable(epochCount).map(Budget::epochs).ifPresent(job::budget);
    Optional.ofNullable(minutes).map(Budget::minutes).ifPresent(job::budget);
    Optional.ofNullable(checkpointInterval).ifPresent(job::checkpointEvery);
    job.report(!skipsReport);
  }

  /** Applies the micro-batch size. */
  public void applyTo(Training training) {
    Optional.ofNullable(microBatchSize).ifPresent(training::microBatch);
  }
}

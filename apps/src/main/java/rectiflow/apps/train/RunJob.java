package rectiflow.apps.train;

import static java.util.Objects.requireNonNullElse;

import java.util.Map;
import org.jspecify.annotations.Nullable;
import rectiflow.apps.config.ComputeConfig;
import rectiflow.apps.config.ConfigTree;
import rectiflow.apps.config.Fingerprints;
import rectiflow.apps.config.OutputConfig;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.mpi.Cluster;
import rectiflow.apps.run.JobContext;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Precision;
import rectiflow.flows.Budget;

/**
 * The settings of every job that trains into a run directory. Each setter returns the job.
 *
 * @param <J> the job's own type
 */
public abstract sealed class RunJob<J extends RunJob<J>> permits TrainingJob, ReflowJob, ResumeJob {
  JobContext context = JobContext.createDefault();
  Budget.@Nullable Limit budget;
  @Nullable String backendName;
  @Nullable Precision precision;
  @Nullable Integer threadCount;
  Map<String, String> options = Map.of();
  private @Nullable Long checkpointInterval;
  private boolean writesReport = true;

  RunJob() {}

  abstract J getThis();

  /** The environment; by default {@link JobContext#createDefault}. */
  public J context(JobContext value) {
    context = value;
    return getThis();
  }

  /** The budget, counted from the start of the run. */
  public J budget(Budget.Limit value) {
    budget = value;
    return getThis();
  }

  /** The backend's name; by default the fastest. */
  public J backend(String name) {
    backendName = name;
    return getThis();
  }

  /** The precision of matrix products on tensor cores. */
  public J precision(Precision value) {
    precision = value;
    return getThis();
  }

  /** The threads in each process; by default one for each core. */
  public J threads(int count) {
    threadCount = count;
    return getThis();
  }

  /** The steps between checkpoints; by default they are scheduled by time. */
  public J checkpointEvery(long stepCount) {
    if (stepCount < 1) {
      throw new InvalidInputException(
          "the checkpoint interval must be at least 1 step, but got %d", stepCount);
    }
    checkpointInterval = stepCount;
    return getThis();
  }

  /** Whether it writes the test loss, previews and the HTML report, as it does by default. */
  public J report(boolean isEnabled) {
    writesReport = isEnabled;
    return getThis();
  }

  /** The command-line options that a new run records, so that a resume can compare its own. */
  public J recordOptions(Map<String, String> values) {
    options = values;
    return getThis();
  }

  ComputeConfig resolveCompute() {
    return context.resolveCompute(backendName, precision, threadCount);
  }

  OutputConfig resolveOutput(OutputConfig defaults) {
    return new OutputConfig(
        requireNonNullElse(checkpointInterval, defaults.checkpointEvery()),
        writesReport && defaults.report());
  }

  /** Throws unless all processes would train the same thing. */
  void checkSameInAllProcesses(RunConfig config) {
    Cluster cluster = context.cluster();
    if (cluster.team().size() > 1) {
      Fingerprints fingerprints = config.data().fingerprints();
      cluster.requireSame(
          "data, by its checksum", (fingerprints.data() + " " + fingerprints.source()).strip());
      cluster.requireSame("initial weights, by their checksum", fingerprints.init());
      // Defaults can depend on more than the data's content, such as its name.
      cluster.requireSame("budgets", config.training().length().toString());
      ConfigTree.getImmutableSettings(config)
          .forEach((key, value) -> cluster.requireSame("settings", key + " " + value));
    }
  }
}

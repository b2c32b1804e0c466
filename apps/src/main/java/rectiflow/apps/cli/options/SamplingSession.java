package rectiflow.apps.cli.options;

import java.io.IOException;
import rectiflow.apps.run.JobContext;
import rectiflow.apps.run.ModelData;
import rectiflow.apps.run.StoredModel;
import rectiflow.apps.terminal.Plurals;
import rectiflow.apps.terminal.ProgressBar;
import rectiflow.core.backend.Backend;
import rectiflow.flows.Flow;
import rectiflow.flows.Solution;

/** A loaded model with its backend and progress bar, for a command that integrates its flow. */
public record SamplingSession(
    JobContext context, StoredModel model, Flow flow, ProgressBar progress)
    implements AutoCloseable {
  /** Opens the backend and loads the model. */
  public static SamplingSession open(JobContext context, ComputeOptions compute, StoredModel model)
      throws IOException {
    Backend backend = context.backends().apply(compute.resolve(context));
    try {
      return new SamplingSession(
          context, model, model.load(context.resolver(), backend), context.progressBars().get());
    } catch (IOException | RuntimeException exception) {
      backend.close();
      throw exception;
    }
  }

  /** Creates a reader of datasets in the model's layout. */
  public ModelData createDataReader() {
    return model.createDataReader(context.resolver());
  }

  /** A message with the number of function evaluations. */
  public String formatEvaluationCount(Solution solution) {
    return "Took "
        + Plurals.format(solution.evaluations(), "evaluation")
        + " on "
        + flow.backend().description();
  }

  @Override
  public void close() {
    progress.close();
    flow.backend().close();
  }
}

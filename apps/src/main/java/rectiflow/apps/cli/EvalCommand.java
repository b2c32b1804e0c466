package rectiflow.apps.cli;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import rectiflow.apps.cli.options.IntegerLists;
import rectiflow.apps.cli.options.SolverOptions;
import rectiflow.apps.eval.EvaluationFormat;
import rectiflow.apps.eval.EvaluationJob;
import rectiflow.apps.run.JobContext;
import rectiflow.apps.run.StoredModel;
import rectiflow.flows.eval.EvaluationResult;
import rectiflow.flows.metric.FeatureArchitecture;
import rectiflow.flows.model.SamplingConfig;

@Command(
    name = "eval",
    showAtFileInUsageHelp = true,
    description = "Measure a model's straightness, and its quality against the number of steps.")
final class EvalCommand extends Subcommand {
  @Option(
      names = "--data",
      paramLabel = "D",
      description = "The real examples, in any form that 'train' takes. Default: the run's own.")
  private @Nullable String data;

  @Option(
      names = "--count",
      paramLabel = "N",
      description =
          "The samples behind each score. Default: 3,000 images or 2,000 vectors, or as many as are held out.")
  private @Nullable Integer count;

  @Option(names = "--json", description = "Print one JSON object instead of a table.")
  private boolean printsJson;

  @Option(
      names = "--curve",
      paramLabel = "N,N",
      description =
          "The Euler step counts to measure besides the model's own solver, or none. Those that the model does not support are skipped. Default: 1,2,4,8; for vectors also 16 and rk45.")
  private @Nullable String curve;

  @Option(
      names = "--features",
      paramLabel = "NAME",
      description = "The feature network that scores images: strided (default) or pooled.")
  private @Nullable FeatureArchitecture features;

  @Option(names = "--no-report", description = "Write nothing to the run directory.")
  private boolean skipsReport;

  @Mixin private SolverOptions solver = new SolverOptions();

  @Override
  public Integer call() throws IOException {
    JobContext context = getContext().createJobContext(solver.getCompute());
    SamplingConfig defaults = StoredModel.open(solver.getModelPath()).metadata().sampling();
    Optional<List<Integer>> stepCounts =
        Optional.ofNullable(curve).map(text -> IntegerLists.parse(text, "--curve"));
    EvaluationJob job =
        EvaluationJob.of(solver.getModelPath())
            .context(context)
            .compute(solver.getCompute().resolve(context))
            .report(!skipsReport)
            .configure(evaluator -> {
              solver.applyTo(evaluator, defaults);
              stepCounts.ifPresent(evaluator::curve);
              Optional.ofNullable(count).ifPresent(evaluator::count);
            });
    Optional.ofNullable(data).ifPresent(job::data);
    Optional.ofNullable(features).ifPresent(job::features);
    EvaluationResult result = job.run();
    getContext()
        .out()
        .println(
            printsJson ? EvaluationFormat.formatJson(result) : EvaluationFormat.formatText(result));
    return 0;
  }
}

package rectiflow.apps.cli;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import rectiflow.apps.cli.options.InputBatch;
import rectiflow.apps.cli.options.InputDataOptions;
import rectiflow.apps.cli.options.OutputFormat;
import rectiflow.apps.cli.options.OutputWriter;
import rectiflow.apps.cli.options.OverwriteOptions;
import rectiflow.apps.cli.options.SamplingOptions;
import rectiflow.apps.cli.options.SamplingSession;
import rectiflow.apps.plot.ScatterPlot;
import rectiflow.apps.report.SampleRenderers;
import rectiflow.apps.run.JobContext;
import rectiflow.apps.run.StoredModel;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Sampler;
import rectiflow.flows.Solution;
import rectiflow.flows.schema.Schema;
import rectiflow.flows.schema.TableSchema;

@Command(
    name = "invert",
    showAtFileInUsageHelp = true,
    description = "Integrate the flow backwards, from data to the source.")
final class InvertCommand extends Subcommand {
  @Option(
      names = "--out",
      paramLabel = "F",
      required = true,
      description =
          "A .npy array or a .csv table, for 'sample --from'; or a .png, or a directory of images.")
  private Path out = Path.of("");

  @Mixin private InputDataOptions examples = new InputDataOptions();
  @Mixin private OverwriteOptions overwrite = new OverwriteOptions();
  @Mixin private SamplingOptions options = new SamplingOptions();

  @Override
  public Integer call() throws IOException {
    JobContext context = getContext().createJobContext(options.getCompute());
    StoredModel model = StoredModel.open(options.getModelPath());
    Schema schema = model.getSchema();
    TableSchema columns =
        model.startsFromNoise()
            ? schema.table().toNoiseSchema()
            : schema.table().withColumns(model.data().sourceSchema().columns());
    OutputWriter output =
        OutputWriter.create(
            out, model, columns, Optional.of(examples.getName()), getContext().cluster());
    if (output.format() == OutputFormat.GIF) {
      throw new InvalidInputException(
          "invert writes only the end points, so it cannot write a .gif");
    }
    overwrite.checkReplaceable(output.path(), context);
    try (SamplingSession session = SamplingSession.open(context, options.getCompute(), model)) {
      Sampler sampler = options.createSampler(session, true);
      InputBatch input = examples.load(session, options, sampler);
      Solution solution = sampler.invert(input.values());
      output.writeStates(
          solution.states(),
          schema.describesImages()
              ? SampleRenderers.create(
                  schema, solution.result().shape().dim(0), sampler::getLabel, Optional.empty())
              : new ScatterPlot(columns, sampler::getLabel, Optional.empty()),
          options.ignoresClasses() ? columns.withoutLabel() : columns,
          row -> schema.classNames().get(sampler.getLabel(row)),
          input.rows());
      session.progress().printLine(session.formatEvaluationCount(solution));
      if (schema.hasClasses() && output.format() == OutputFormat.NPY) {
        session
            .progress()
            .printLine(
                "An array holds no classes; to reconstruct the data, sample each point with its own --class");
      }
    }
    overwrite.recordOutput(output.path(), context, getContext().err());
    getContext().out().println("Wrote " + output.path());
    return 0;
  }
}

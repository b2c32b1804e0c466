package rectiflow.apps.cli;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import rectiflow.apps.cli.options.InputBatch;
import rectiflow.apps.cli.options.InputDataOptions;
import rectiflow.apps.cli.options.OutputFormat;
import rectiflow.apps.cli.options.OutputGuard;
import rectiflow.apps.cli.options.OutputWriter;
import rectiflow.apps.cli.options.OverwriteOptions;
import rectiflow.apps.cli.options.SamplingOptions;
import rectiflow.apps.cli.options.SamplingSession;
import rectiflow.apps.data.table.Csv;
import rectiflow.apps.data.table.TabularDataset;
import rectiflow.apps.io.AtomicFile;
import rectiflow.apps.run.JobContext;
import rectiflow.apps.run.StoredModel;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.Sampler;
import rectiflow.flows.Solution;
import rectiflow.flows.metric.BitsPerDimension;
import rectiflow.flows.sample.LogLikelihood;
import rectiflow.flows.schema.Column;
import rectiflow.flows.schema.Schema;
import rectiflow.flows.schema.TableSchema;

@Command(
    name = "likelihood",
    showAtFileInUsageHelp = true,
    description = "Compute the log density of examples, in nats and in the data's own units.")
final class LikelihoodCommand extends Subcommand {
  @Option(
      names = "--out",
      paramLabel = "F.csv",
      description = "A table with one row for each example. Without it, only the mean is printed.")
  private @Nullable Path out;

  @Mixin private InputDataOptions examples = new InputDataOptions();
  @Mixin private OverwriteOptions overwrite = new OverwriteOptions();
  @Mixin private SamplingOptions options = new SamplingOptions();

  @Override
  public Integer call() throws IOException {
    JobContext context = getContext().createJobContext(options.getCompute());
    StoredModel model = StoredModel.open(options.getModelPath());
    requireContinuous(model.getSchema().table());
    if (out != null) {
      if (OutputFormat.of(out) != OutputFormat.CSV) {
        throw new InvalidInputException("likelihood writes a table, so --out must end in .csv");
      }
      OutputGuard.checkWritable(out, model, Optional.of(examples.getName()));
      overwrite.checkReplaceable(out, context);
    }
    try (SamplingSession session = SamplingSession.open(context, options.getCompute(), model)) {
      Sampler sampler = options.createSampler(session, true);
      InputBatch input = examples.load(session, options, sampler);
      Schema schema = model.getSchema();
      Solution solution =
          sampler.logLikelihood(
              schema.describesImages()
                  ? BitsPerDimension.dequantize(input.values(), options.getCompute().getSeed())
                  : input.values());
      session
          .progress()
          .printLine(
              session.formatEvaluationCount(solution)
                  + (schema.shape().size() > LogLikelihood.MAX_EXACT_SIZE
                      ? "; each value is an unbiased stochastic estimate"
                      : ""));
      writeResults(solution.result(), input.rows(), schema);
    }
    if (out != null) {
      overwrite.recordOutput(out, context, getContext().err());
    }
    return 0;
  }

  /** A model concentrates its density on a discrete column's values, so it is meaningless there. */
  private static void requireContinuous(TableSchema table) {
    List<String> names =
        table.columns().stream().filter(Column::isDiscrete).map(Column::name).toList();
    if (!names.isEmpty()) {
      throw new InvalidInputException(
          "text, constant columns and integers with a few levels have no density; for likelihoods, train with --drop or --label for each of: %s",
          String.join(", ", names));
    }
  }

  private void writeResults(Tensor values, TabularDataset.RowIndexMap rowMap, Schema schema)
      throws IOException {
    int count = values.shape().size();
    int size = schema.shape().size();
    boolean isImages = schema.describesImages();
    double mean = IntStream.range(0, count).mapToDouble(values::get).average().orElseThrow();
    String bits =
        isImages
            ? String.format(
                Locale.ROOT, ", or %.3f bits per dimension", BitsPerDimension.of(mean, size))
            : "";
    getContext().out().printf(Locale.ROOT, "Mean log likelihood: %.4f nats%s%n", mean, bits);
    if (out != null) {
      TableSchema columns =
          new TableSchema(
              isImages
                  ? List.of("log_likelihood", "bits_per_dimension")
                  : List.of("log_likelihood"),
              "");
      Tensor rows =
          isImages
              ? Tensor.generate(
                  Shape.of(count, 2),
                  i ->
                      i % 2 == 0 ? values.get(i / 2) : BitsPerDimension.of(values.get(i / 2), size))
              : values;
      OutputWriter.createParentDirectories(out);
      AtomicFile.write(out, stream -> Csv.write(columns, rows, _ -> "", rowMap, stream));
      getContext().out().println("Wrote " + out);
    }
  }
}

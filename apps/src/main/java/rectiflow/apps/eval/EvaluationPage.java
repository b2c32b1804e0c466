package rectiflow.apps.eval;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import rectiflow.apps.plot.ImageGrid;
import rectiflow.apps.plot.ImageWriters;
import rectiflow.apps.plot.QualityChart;
import rectiflow.apps.report.HtmlReportWriter;
import rectiflow.apps.report.Templates;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.RunFile;
import rectiflow.apps.terminal.ProgressBar;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.eval.EvaluationResult;
import rectiflow.flows.eval.MemorizationStats;
import rectiflow.nn.weights.Weights;

/** Writes an evaluation's plots into the run directory, and its section into the report. */
final class EvaluationPage {
  private static final String TEMPLATE = "rectiflow/apps/eval/evaluation.mustache";

  private EvaluationPage() {}

  /** A directory that is not writable is only reported, so that the result is not lost. */
  static void write(
      EvaluationResult result, HtmlReportWriter report, Weights weights, ProgressBar progress) {
    RunDirectory run = report.run();
    try {
      Map<String, @Nullable Object> section = new HashMap<>();
      List<List<String>> table = EvaluationFormat.createTable(result);
      section.put("summary", EvaluationFormat.createSummary(result));
      section.put("headings", table.getFirst());
      section.put("rows", table.stream().skip(1).map(cells -> Map.of("cells", cells)).toList());
      try {
        writeChart(result, run.resolve(RunFile.QUALITY_CHART));
        section.put("chart", Templates.toDataUrl(run.resolve(RunFile.QUALITY_CHART)));
      } catch (LinkageError | InternalError error) {
        progress.printLine("Cannot render charts; they need fontconfig and a font (" + error + ")");
      }
      if (result.memorization().isPresent()) {
        writeNeighbors(result.memorization().get(), run.resolve(RunFile.NEIGHBORS));
        section.put("neighbours", Templates.toDataUrl(run.resolve(RunFile.NEIGHBORS)));
      }
      report.writeEvaluation(weights, Templates.render(TEMPLATE, section));
      progress.printLine("Wrote " + run.resolve(RunFile.REPORT));
    } catch (IOException exception) {
      progress.printLine(
          "Cannot add the results to " + run.resolve(RunFile.REPORT) + ": " + exception);
    }
  }

  private static void writeChart(EvaluationResult result, Path file) throws IOException {
    Map.Entry<String, Double> baseline = result.baseline().firstEntry();
    QualityChart.write(
        EvaluationFormat.formatHeading(baseline.getKey()),
        result.quality().stream().map(EvaluationResult.Row::evaluationCount).toList(),
        result.quality().stream().map(row -> row.scores().firstEntry().getValue()).toList(),
        baseline.getValue(),
        file);
  }

  private static void writeNeighbors(MemorizationStats stats, Path file) throws IOException {
    Shape shape = stats.samples().shape();
    Tensor rows =
        Tensor.generate(
            shape.with(0, 2 * shape.dim(0)),
            i -> (i < shape.size() ? stats.samples() : stats.neighbors()).get(i % shape.size()));
    ImageWriters.writePng(ImageGrid.createSequence(shape.dim(0)).render(rows), file);
  }
}

package rectiflow.apps.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import rectiflow.apps.config.Checksum;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.io.AtomicFile;
import rectiflow.apps.plot.LossChart;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.RunFile;
import rectiflow.apps.terminal.ProgressBar;
import rectiflow.flows.Flow;
import rectiflow.flows.Trainer;
import rectiflow.nn.weights.Weights;

/** Writes {@code report.html} from the run directory's files, so it is complete after a resume. */
public record HtmlReportWriter(RunDirectory run, RunConfig config) {
  private static final String TEMPLATE = "rectiflow/apps/report/report.mustache";
  private static final String SETTINGS_SECTION = "<section>\n  <h2>Settings</h2>";
  private static final Pattern EVALUATION_SECTION =
      Pattern.compile("<section id=\"evaluation\".*?</section>\n", Pattern.DOTALL);
  private static final int MAX_PREVIEW_COUNT = 8;
  private static final long MAX_PREVIEW_BYTES = 1_500_000;
  private static final int MAX_CLASS_COUNT = 100;

  /**
   * Writes the report of a training. It keeps an evaluation only if that is of the same weights.
   */
  public void writeReport(Trainer trainer, Flow flow, LossChart chart, boolean isFinished)
      throws IOException {
    List<String> classes = flow.schema().classNames();
    boolean isImages = flow.schema().describesImages();
    Map<String, @Nullable Object> page = createBasePage();
    page.put("referenceName", config.hasTeacher() ? "The teacher's" : "Real");
    page.put(
        "status",
        isFinished
            ? "Trained"
            : "Trained for " + (int) (100 * trainer.getProgress()) + "% of the budget");
    page.put("device", flow.backend().description());
    page.put("figures", createFigures(trainer, flow, chart));
    page.put("imageClass", isImages ? "pixels" : "");
    page.put("real", Templates.toDataUrl(run.resolve(RunFile.REAL_EXAMPLES)));
    page.put("generated", Templates.toDataUrl(run.resolve(RunFile.SAMPLES)));
    page.put("loss", Templates.toDataUrl(run.resolve(RunFile.LOSS_CHART)));
    page.put(
        "animation",
        isFinished
            ? Templates.toDataUrl(
                run.resolve(isImages ? RunFile.SHORT_ANIMATION : RunFile.ANIMATION))
            : null);
    page.put("previews", selectPreviews());
    page.put("hasClasses", !classes.isEmpty());
    page.put(
        "classes",
        classes.size() <= MAX_CLASS_COUNT
            ? classes
            : Stream.concat(
                    classes.stream().limit(MAX_CLASS_COUNT),
                    Stream.of("and " + (classes.size() - MAX_CLASS_COUNT) + " more"))
                .toList());
    Matcher evaluation = EVALUATION_SECTION.matcher(readPage());
    boolean isCurrent =
        evaluation.find() && evaluation.group().startsWith(formatEvaluationTag(flow.weights()));
    writePage(Templates.render(TEMPLATE, page), isCurrent ? evaluation.group() : "");
    if (!isCurrent) {
      Files.deleteIfExists(run.resolve(RunFile.QUALITY_CHART));
      Files.deleteIfExists(run.resolve(RunFile.NEIGHBORS));
    }
  }

  /** Replaces the report's evaluation section with {@code html}, an evaluation of these weights. */
  public void writeEvaluation(Weights weights, String html) throws IOException {
    String previous = readPage();
    writePage(
        previous.contains(SETTINGS_SECTION)
            ? EVALUATION_SECTION.matcher(previous).replaceAll("")
            : Templates.render(TEMPLATE, createBasePage()),
        formatEvaluationTag(weights) + "\n" + html + "</section>\n");
  }

  /** What a page shows even for a run that wrote no report. */
  private Map<String, @Nullable Object> createBasePage() {
    Map<String, @Nullable Object> page = new HashMap<>();
    page.put("name", String.valueOf(run.path().toAbsolutePath().normalize().getFileName()));
    page.put("settings", SettingsTables.create(config));
    return page;
  }

  private static String formatEvaluationTag(Weights weights) {
    return "<section id=\"evaluation\" data-weights=\""
        + Checksum.of(weights.withMetadata(Map.of()))
        + "\">";
  }

  private String readPage() throws IOException {
    return run.contains(RunFile.REPORT)
        ? new String(Files.readAllBytes(run.resolve(RunFile.REPORT)), UTF_8)
        : "";
  }

  private void writePage(String page, String evaluation) throws IOException {
    String html = page.replace(SETTINGS_SECTION, evaluation + SETTINGS_SECTION);
    AtomicFile.write(run.resolve(RunFile.REPORT), out -> out.write(html.getBytes(UTF_8)));
  }

  private static List<Map<String, Object>> createFigures(
      Trainer trainer, Flow flow, LossChart chart) {
    List<Map<String, Object>> figures = new ArrayList<>();
    figures.add(createFigure("Steps", "%,d", trainer.steps()));
    figures.add(createFigure("Epochs", "%,.1f", trainer.epochs()));
    figures.add(Templates.createEntry("Time", ProgressBar.formatDuration(trainer.seconds())));
    figures.add(
        createFigure(
            flow.schema().describesImages() ? "Images/s" : "Rows/s",
            "%,.0f",
            trainer.getExampleCount() / trainer.seconds()));
    figures.add(
        createFigure("Parameters", "%,d", flow.network().parameters().countTrainableValues()));
    chart.lastLoss().ifPresent(loss -> figures.add(createFigure("Training loss", "%.4f", loss)));
    chart.lastTestLoss().ifPresent(loss -> figures.add(createFigure("Test loss", "%.4f", loss)));
    return figures;
  }

  private static Map<String, Object> createFigure(String name, String format, Number value) {
    return Templates.createEntry(name, String.format(Locale.ROOT, format, value));
  }

  /** The first and the last, and as many between them as keep the page small. */
  private List<Map<String, Object>> selectPreviews() throws IOException {
    List<Map.Entry<Long, Path>> previews = List.copyOf(run.listPreviews().entrySet());
    long maxBytes =
        previews.stream()
            .mapToLong(preview -> preview.getValue().toFile().length())
            .max()
            .orElse(0);
    int count =
        Math.min(
            previews.size(), Math.clamp(MAX_PREVIEW_BYTES / (maxBytes + 1), 2, MAX_PREVIEW_COUNT));
    List<Map<String, Object>> selected = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      Map.Entry<Long, Path> preview =
          previews.get(i * (previews.size() - 1) / Math.max(1, count - 1));
      selected.add(
          Templates.createEntry(
              String.format(Locale.ROOT, "Step %,d", preview.getKey()),
              String.valueOf(Templates.toDataUrl(preview.getValue()))));
    }
    return selected;
  }
}

package rectiflow.apps.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.OptionalDouble;
import rectiflow.apps.config.ConfigJson;
import rectiflow.apps.io.AtomicFile;
import rectiflow.apps.plot.LossChart;
import rectiflow.flows.Trainer;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Appends lines to {@code metrics.jsonl}, and keeps the loss curves for the chart. */
public final class MetricsLog {
  /** The {@code sum} of the losses of the steps {@code after} the last logged one. */
  public record PendingLoss(long after, double sum) {}

  private final Path file;
  private final Trainer trainer;
  private final LossChart chart = new LossChart();
  private double lossSum;
  private long loggedStep;
  private boolean hasLines;

  /** Continues the log at the trainer's step. Later, truncated and corrupt lines are dropped. */
  public MetricsLog(Path file, Trainer trainer, PendingLoss pendingLoss) throws IOException {
    this.file = file;
    this.trainer = trainer;
    StringBuilder validLines = new StringBuilder();
    // Every byte is valid in this charset, so corruption affects only its own line.
    for (String text :
        Files.exists(file)
            ? Files.readAllLines(file, StandardCharsets.ISO_8859_1)
            : List.<String>of()) {
      JsonNode line = parseLine(text);
      long step = line.path("step").asLong(-1);
      if (isValid(line) && step <= trainer.steps() && step >= loggedStep + (hasLines ? 1 : 0)) {
        validLines.append(line).append('\n');
        recordLine(line);
      }
    }
    AtomicFile.writeSynced(file, out -> out.write(validLines.toString().getBytes(UTF_8)));
    if (loggedStep <= pendingLoss.after) {
      loggedStep = pendingLoss.after;
      lossSum = pendingLoss.sum;
    }
  }

  private static JsonNode parseLine(String text) {
    try {
      return ConfigJson.MAPPER.readTree(text);
    } catch (JacksonException _) {
      return ConfigJson.MAPPER.missingNode();
    }
  }

  private static boolean isValid(JsonNode line) {
    return line.path("step").isIntegralNumber()
        && line.has("loss")
        && line.has("seconds")
        && line.valueStream()
            .allMatch(value ->
                value.isNull()
                    || (value.isNumber() && Float.isFinite(value.floatValue(Float.NaN))));
  }

  /** Adds a step's loss to the next line. */
  public void addLoss(float loss) {
    lossSum += loss;
  }

  /** A line is due at every step at first, and later whenever the step count has grown by 1%. */
  public boolean isDue() {
    return trainer.steps() - loggedStep >= trainer.steps() / 100;
  }

  /** Logs the mean loss since the last line, unless this step has a line. At step 0 it is null. */
  public void writeLine(OptionalDouble testLoss) throws IOException {
    long step = trainer.steps();
    if (hasLines && step == loggedStep) {
      return;
    }
    ObjectNode line = ConfigJson.MAPPER.createObjectNode().put("step", step).putNull("loss");
    if (step > loggedStep) {
      line.put("loss", (float) (lossSum / (step - loggedStep)));
    }
    line.put("seconds", (float) trainer.seconds()).put("epoch", (float) trainer.epochs());
    testLoss.ifPresent(loss -> line.put("test_loss", (float) loss));
    try (FileChannel channel = FileChannel.open(file, StandardOpenOption.APPEND)) {
      long validSize = channel.size();
      try {
        Channels.newOutputStream(channel).write((line + "\n").getBytes(UTF_8));
      } catch (IOException exception) {
        channel.truncate(validSize);
        throw exception;
      }
    }
    lossSum = 0;
    recordLine(line);
  }

  private void recordLine(JsonNode line) {
    hasLines = true;
    loggedStep = line.path("step").asLong();
    if (line.hasNonNull("loss")) {
      chart.addTraining(loggedStep, line.path("loss").floatValue());
    }
    if (line.hasNonNull("test_loss")) {
      chart.addTest(loggedStep, line.path("test_loss").floatValue());
    }
  }

  /** Syncs the file to disk, and returns what a checkpoint must store besides. */
  public PendingLoss sync() throws IOException {
    AtomicFile.sync(file);
    return new PendingLoss(loggedStep, lossSum);
  }

  /** The curves so far. */
  public LossChart getChart() {
    return chart;
  }
}

package rectiflow.apps.plot;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import org.knowm.xchart.BitmapEncoder;
import org.knowm.xchart.XYChart;
import org.knowm.xchart.style.markers.SeriesMarkers;

/** Plots the training loss and the test loss against the step. */
public final class LossChart {
  private final SequencedMap<Long, Double> training = new LinkedHashMap<>();
  private final SequencedMap<Long, Double> test = new LinkedHashMap<>();

  /** Adds a point to the training curve. */
  public void addTraining(long step, double loss) {
    training.put(step, loss);
  }

  /** Adds a point to the test curve. */
  public void addTest(long step, double loss) {
    test.put(step, loss);
  }

  /** Returns the latest training loss, if any. */
  public Optional<Double> lastLoss() {
    return Optional.ofNullable(training.lastEntry()).map(Map.Entry::getValue);
  }

  /** Returns the latest test loss, if any. */
  public Optional<Double> lastTestLoss() {
    return Optional.ofNullable(test.lastEntry()).map(Map.Entry::getValue);
  }

  /** Writes the chart as a PNG. It needs at least one training point. */
  public void write(Path file) throws IOException {
    XYChart chart = Charts.createChart("step", "loss");
    // Clip the y axis, because the large initial losses would flatten the rest of the curve.
    double clipLoss = 5 * training.lastEntry().getValue();
    double maxTestLoss = test.values().stream().max(Double::compare).orElse(0.0);
    double maxLoss = Math.max(maxTestLoss, Math.min(clipLoss, Collections.max(training.values())));
    chart.getStyler().setYAxisMin(0.0).setYAxisMax(1.05 * maxLoss).setXAxisMin(0.0);
    chart
        .addSeries("training", List.copyOf(training.keySet()), List.copyOf(training.values()))
        .setMarker(SeriesMarkers.NONE)
        .setLineColor(Charts.BLUE)
        .setLineWidth(2);
    if (!test.isEmpty()) {
      chart
          .addSeries("test", List.copyOf(test.keySet()), List.copyOf(test.values()))
          .setMarker(SeriesMarkers.CIRCLE)
          .setMarkerColor(Charts.ORANGE)
          .setLineColor(Charts.ORANGE);
    }
    ImageWriters.writePng(BitmapEncoder.getBufferedImage(chart), file);
  }
}

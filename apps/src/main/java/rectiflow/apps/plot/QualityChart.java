package rectiflow.apps.plot;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import org.knowm.xchart.BitmapEncoder;
import org.knowm.xchart.XYChart;
import org.knowm.xchart.style.markers.SeriesMarkers;

/** Plots a sample-quality metric against NFE, with the real-data baseline. */
public final class QualityChart {
  /** A logarithmic axis cannot show 0. */
  private static final double MIN_DISTANCE = 1e-6;

  private QualityChart() {}

  /** Writes a PNG with one point for each of {@code nfes}, which must be in ascending order. */
  public static void write(
      String metricName, List<Integer> nfes, List<Double> distances, double baseline, Path file)
      throws IOException {
    XYChart chart = Charts.createChart("network evaluations", metricName);
    List<Double> clampedDistances =
        distances.stream().map(distance -> Math.max(MIN_DISTANCE, distance)).toList();
    double clampedBaseline = Math.max(MIN_DISTANCE, baseline);
    double minExponent =
        Math.floor(Math.log10(Math.min(clampedBaseline, Collections.min(clampedDistances))));
    double maxExponent =
        Math.floor(Math.log10(Math.max(clampedBaseline, Collections.max(clampedDistances)))) + 1;
    chart
        .getStyler()
        .setXAxisLogarithmic(true)
        .setYAxisLogarithmic(true)
        .setYAxisLogarithmicDecadeOnly(maxExponent - minExponent > 1)
        .setYAxisMin(Math.pow(10, minExponent))
        .setYAxisMax(Math.pow(10, maxExponent))
        .setXAxisDecimalPattern("#,##0");
    chart
        .addSeries("samples", nfes, clampedDistances)
        .setMarker(SeriesMarkers.CIRCLE)
        .setMarkerColor(Charts.BLUE)
        .setLineColor(Charts.BLUE);
    chart
        .addSeries(
            "real data",
            List.of(1, Math.max(10, nfes.getLast())),
            List.of(clampedBaseline, clampedBaseline))
        .setMarker(SeriesMarkers.NONE)
        .setLineColor(Charts.ORANGE);
    ImageWriters.writePng(BitmapEncoder.getBufferedImage(chart), file);
  }
}

package rectiflow.apps.plot;

import java.awt.BasicStroke;
import java.awt.Color;
import java.awt.image.BufferedImage;
import java.util.Arrays;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.knowm.xchart.BitmapEncoder;
import org.knowm.xchart.XYChart;
import org.knowm.xchart.XYChartBuilder;
import org.knowm.xchart.XYSeries;
import org.knowm.xchart.style.markers.SeriesMarkers;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.schema.Column;
import rectiflow.flows.schema.TableSchema;

/**
 * Plots two columns of a batch of vectors, coloured by class. Continuous columns are preferred to
 * discrete ones, and a single column is plotted against the row index.
 */
public final class ScatterPlot implements SampleRenderer {
  private static final int SIDE = 600;
  private static final int MAX_POINTS = 10_000;
  private static final int MAX_TRAJECTORIES = 150;
  private static final Color LIGHT_GREY = new Color(0xc8c8c8);

  /** The colour-blind-safe Okabe-Ito palette. */
  private static final int[] COLOURS = {
    0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000, 0xf0e442
  };

  /** A column, and the offset of its values in an example. */
  private record Axis(Column column, int offset) {}

  private final List<Axis> axes;
  private final IntUnaryOperator labelOfRow;
  private final Optional<Tensor> real;

  /**
   * Creates a plot for rows of {@code schema}.
   *
   * @param labelOfRow returns each row's label
   * @param real dataset examples to draw in grey in the background
   */
  public ScatterPlot(TableSchema schema, IntUnaryOperator labelOfRow, Optional<Tensor> real) {
    int[] offsets = schema.getOffsets();
    axes =
        IntStream.range(0, schema.columns().size())
            .mapToObj(i -> new Axis(schema.columns().get(i), offsets[i]))
            .filter(axis -> axis.column.getWidth() > 0)
            .sorted(
                Comparator.comparing((Axis axis) -> axis.column.isDiscrete())
                    .thenComparing(axis -> axis.column.isConstant()))
            .limit(2)
            .toList();
    this.labelOfRow = labelOfRow;
    this.real = real;
  }

  @Override
  public BufferedImage render(Tensor samples) {
    return renderFrames(List.of(samples)).apply(0);
  }

  @Override
  public IntFunction<BufferedImage> renderFrames(List<Tensor> states) {
    return index -> {
      XYChart chart = createChart(states);
      real.ifPresent(points -> addPoints(chart, "real", points, _ -> true, LIGHT_GREY));
      addByClass(chart, states.get(index));
      return BitmapEncoder.getBufferedImage(chart);
    };
  }

  /** Renders the initial states in grey, the final samples, and the first few trajectories. */
  public BufferedImage renderTrajectories(List<Tensor> states) {
    XYChart chart = createChart(states);
    addPoints(chart, "start", states.getFirst(), _ -> true, LIGHT_GREY);
    for (int row = 0; row < Math.min(MAX_TRAJECTORIES, states.getFirst().shape().dim(0)); row++) {
      chart
          .addSeries(
              "path " + row, getPathCoordinates(states, row, 0), getPathCoordinates(states, row, 1))
          .setXYSeriesRenderStyle(XYSeries.XYSeriesRenderStyle.Line)
          .setMarker(SeriesMarkers.NONE)
          .setLineStyle(new BasicStroke(0.6f))
          .setLineColor(Color.DARK_GRAY);
    }
    addByClass(chart, states.getLast());
    return BitmapEncoder.getBufferedImage(chart);
  }

  private XYChart createChart(List<Tensor> states) {

    XYChart chart =
        new XYChartBuilder()
            .width(SIDE)
            .height(SIDE)
            .xAxisTitle(axes.getFirst().column.name())
            .yAxisTitle(axes.size() > 1 ? axes.get(1).column.name() : "row")
            .build();
    List<Tensor> plotted =
        Stream.concat(Stream.of(states.getFirst(), states.getLast()), real.stream()).toList();
    DoubleSummaryStatistics x = computeExtent(plotted, 0);
    DoubleSummaryStatistics y = computeExtent(plotted, 1);
    chart
        .getStyler()
        .setDefaultSeriesRenderStyle(XYSeries.XYSeriesRenderStyle.Scatter)
        .setXAxisMin(x.getMin())
        .setXAxisMax(x.getMax())
        .setYAxisMin(y.getMin())
        .setYAxisMax(y.getMax())
        .setMarkerSize(3)
        .setLegendVisible(false)
        .setChartBackgroundColor(Color.WHITE);
    return chart;
  }

  private void addByClass(XYChart chart, Tensor points) {
    for (int index = 0; index < COLOURS.length; index++) {
      int colour = index;
      addPoints(
          chart,
          "colour " + colour,
          points,
          row -> labelOfRow.applyAsInt(row) % COLOURS.length == colour,
          new Color(COLOURS[colour]));
    }
  }

  private void addPoints(
      XYChart chart, String name, Tensor points, IntPredicate rowFilter, Color colour) {
    int[] rows = getRowIndices(points).filter(rowFilter).toArray();
    if (rows.length > 0) {
      IntFunction<double[]> coordinatesOnAxis =
          axis -> Arrays.stream(rows).mapToDouble(getCoordinates(points, axis)).toArray();
      chart
          .addSeries(name, coordinatesOnAxis.apply(0), coordinatesOnAxis.apply(1))
          .setMarker(SeriesMarkers.CIRCLE)
          .setMarkerColor(colour);
    }
  }

  private double[] getPathCoordinates(List<Tensor> states, int row, int axis) {
    return states.stream()
        .mapToDouble(state -> getCoordinates(state, axis).applyAsDouble(row))
        .toArray();
  }

  private DoubleSummaryStatistics computeExtent(List<Tensor> batches, int axis) {
    return batches.stream()
        .flatMapToDouble(points -> getRowIndices(points).mapToDouble(getCoordinates(points, axis)))
        .summaryStatistics();
  }

  private static IntStream getRowIndices(Tensor points) {
    return IntStream.range(0, Math.min(MAX_POINTS, points.shape().dim(0)));
  }

  private IntToDoubleFunction getCoordinates(Tensor points, int axis) {
    if (axis >= axes.size()) {
      return row -> row;
    }
    Column column = axes.get(axis).column;
    int offset = axes.get(axis).offset;
    int width = points.shape().dim(1);
    // Without jitter, all points of a category would coincide.
    double jitter = column.categories().isEmpty() ? 0 : 0.1;
    RandomStream random = RandomStream.of(axis, "scatter");
    return row -> column.decodeValue(points, row * width + offset) + jitter * random.normal(row);
  }
}

package rectiflow.apps.plot;

import java.awt.Color;
import java.awt.Font;
import org.knowm.xchart.XYChart;
import org.knowm.xchart.XYChartBuilder;
import org.knowm.xchart.style.Styler;

/** The style that the report's line charts share. */
final class Charts {
  static final Color BLUE = new Color(0x2f6db5);
  static final Color ORANGE = new Color(0xd9701e);

  /** Large enough to read when the report is scaled to a phone's width. */
  private static final Font FONT = new Font(Font.SANS_SERIF, Font.PLAIN, 24);

  private Charts() {}

  static XYChart createChart(String xTitle, String yTitle) {
    XYChart chart =
        new XYChartBuilder().width(1000).height(600).xAxisTitle(xTitle).yAxisTitle(yTitle).build();
    chart
        .getStyler()
        .setAxisTitleFont(FONT)
        .setAxisTickLabelsFont(FONT)
        .setXAxisTickMarkSpacingHint(160)
        .setYAxisTickMarkSpacingHint(80)
        .setYAxisDecimalPattern("#,##0.##########")
        .setLegendPosition(Styler.LegendPosition.InsideNE)
        .setLegendFont(FONT)
        .setChartBackgroundColor(Color.WHITE);
    return chart;
  }
}

package rectiflow.apps.report;

import java.util.Optional;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import rectiflow.apps.plot.ImageGrid;
import rectiflow.apps.plot.SampleRenderer;
import rectiflow.apps.plot.ScatterPlot;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.schema.Schema;

/** Chooses how a model's samples are rendered. */
public final class SampleRenderers {
  private SampleRenderers() {}

  /**
   * A grid for images, with a column for each class if the labels cycle; a scatter plot for
   * vectors.
   *
   * @param realExamples what a scatter plot shows underneath
   */
  public static SampleRenderer create(
      Schema schema, int count, IntUnaryOperator labels, Optional<Tensor> realExamples) {
    if (!schema.describesImages()) {
      return new ScatterPlot(schema.table(), labels, realExamples);
    }
    int classCount = schema.classNames().size();
    boolean isCyclic =
        IntStream.range(0, count)
            .allMatch(i -> labels.applyAsInt(i) == i % Math.max(1, classCount));
    return ImageGrid.of(count, isCyclic ? classCount : 0);
  }
}

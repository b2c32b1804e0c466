package rectiflow.apps.report;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import rectiflow.apps.plot.ImageGrid;
import rectiflow.apps.plot.ImageWriters;
import rectiflow.apps.plot.SampleRenderer;
import rectiflow.apps.plot.ScatterPlot;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.RunFile;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.Flow;
import rectiflow.flows.Sampler;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.eval.StratifiedSampler;
import rectiflow.flows.model.SamplingConfig;
import rectiflow.flows.solver.Solver;
import rectiflow.flows.solver.SolverType;

/** Writes the sample images and animations of a run directory. */
public final class PreviewWriter {
  private static final int INTERIM_IMAGE_COUNT = 40;
  private static final int FINAL_IMAGE_COUNT = 80;
  private static final int MIN_SAMPLE_COUNT = 4;

  /** Large examples are shown in smaller numbers, since all their states are in memory at once. */
  private static final int MAX_PIXEL_COUNT = 100_000;

  private static final int MAX_VALUE_COUNT = 300_000;
  private static final int MAX_SEARCHED_EXAMPLE_COUNT = 100_000;
  private static final int POINT_COUNT = 2_000;
  private static final int INTERIM_EULER_STEP_COUNT = 12;
  private static final int INTERIM_MIDPOINT_STEP_COUNT = 4;

  private final RunDirectory run;
  private final Dataset data;
  private final long seed;
  private final int maxBatchSize;

  /** Writes previews of samples with this seed, beside examples of {@code data}. */
  public PreviewWriter(RunDirectory run, Dataset data, long seed, int maxBatchSize) {
    this.run = run;
    this.data = data.shuffle(0);
    this.seed = seed;
    this.maxBatchSize = maxBatchSize;
  }

  /** Writes the samples of one step, and for the last step also their trajectories. */
  public void writePreview(Flow flow, long step, boolean isLast) throws IOException {
    boolean isImages = flow.schema().describesImages();
    Sampler sampler =
        flow.sampler().solver(chooseSolver(flow, isLast)).batch(maxBatchSize).seed(seed);
    int count =
        isImages
            ? countImages(flow.network().classes(), isLast)
            : Math.clamp(MAX_VALUE_COUNT / data.shape().size(), MIN_SAMPLE_COUNT, POINT_COUNT);
    SampleRenderer renderer =
        SampleRenderers.create(
            flow.schema(),
            count,
            sampler::getLabel,
            Optional.of(data.stackFirst(Math.min(count, data.size()))));
    List<Tensor> states =
        sampler.trajectory(sampler.startPoints(count), ImageWriters.FRAME_COUNT).states();
    BufferedImage image = renderer.render(states.getLast());
    ImageWriters.writePng(image, run.preparePreview(step));
    ImageWriters.writePng(image, run.resolve(RunFile.SAMPLES));
    // As a frame before the samples, the real examples are rendered on the same axes.
    ImageWriters.writePng(
        renderer
            .renderFrames(List.of(selectRealExamples(count, sampler::getLabel), states.getLast()))
            .apply(0),
        run.resolve(RunFile.REAL_EXAMPLES));
    if (isLast) {
      writeTrajectories(renderer, states);
    }
  }

  private static Solver chooseSolver(Flow flow, boolean isLast) {
    SamplingConfig sampling = flow.sampling();
    if (!flow.schema().describesImages()
        || flow.formulation().objective().getFixedStepCount().isPresent()) {
      return sampling.createSolver();
    }
    int interimStepCount =
        sampling.solver() == SolverType.MIDPOINT
            ? INTERIM_MIDPOINT_STEP_COUNT
            : INTERIM_EULER_STEP_COUNT;
    return sampling
        .solver()
        .create(Math.min(sampling.steps(), isLast ? ImageWriters.FRAME_COUNT : interimStepCount));
  }

  private void writeTrajectories(SampleRenderer renderer, List<Tensor> states) throws IOException {
    List<Tensor> halfRate =
        IntStream.range(0, states.size())
            .filter(i -> i % 2 == 0 || i == states.size() - 1)
            .mapToObj(states::get)
            .toList();
    if (renderer instanceof ImageGrid grid) {
      ImageWriters.writeAnimation(
          states.size(), grid.renderFrames(states), run.resolve(RunFile.ANIMATION));
      // Noise does not compress, so the report gets fewer frames, which the browser enlarges.
      ImageWriters.writeAnimation(
          halfRate.size(),
          new ImageGrid(grid.columns(), 1).renderFrames(halfRate),
          run.resolve(RunFile.SHORT_ANIMATION));
    }
    if (renderer instanceof ScatterPlot plot) {
      // Plotting all frames would take as long as a short training.
      ImageWriters.writeAnimation(
          halfRate.size(), plot.renderFrames(halfRate), run.resolve(RunFile.ANIMATION));
      ImageWriters.writePng(plot.renderTrajectories(states), run.resolve(RunFile.TRAJECTORIES));
    }
  }

  /** Rounded up to whole rows of the grid. */
  private int countImages(int classCount, boolean isLast) {
    int pixelCount = data.shape().size() / data.shape().dim(0);
    int targetCount =
        Math.clamp(
            MAX_PIXEL_COUNT / pixelCount,
            MIN_SAMPLE_COUNT,
            isLast ? FINAL_IMAGE_COUNT : INTERIM_IMAGE_COUNT);
    int columnCount = ImageGrid.of(targetCount, classCount).columns();
    return Math.ceilDiv(targetCount, columnCount) * columnCount;
  }

  /** For each sample, an example of its class. */
  private Tensor selectRealExamples(int count, IntUnaryOperator labels) {
    Dataset pool = data.select(Math.min(data.size(), MAX_SEARCHED_EXAMPLE_COUNT), i -> i);
    return StratifiedSampler.matchLabels(pool, count, labels).stackFirst(count);
  }
}

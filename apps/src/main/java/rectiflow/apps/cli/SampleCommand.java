package rectiflow.apps.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import rectiflow.apps.cli.options.ImageEditOptions;
import rectiflow.apps.cli.options.InputBatch;
import rectiflow.apps.cli.options.OutputFormat;
import rectiflow.apps.cli.options.OutputGuard;
import rectiflow.apps.cli.options.OutputWriter;
import rectiflow.apps.cli.options.OverwriteOptions;
import rectiflow.apps.cli.options.SamplingOptions;
import rectiflow.apps.cli.options.SamplingSession;
import rectiflow.apps.config.Checksum;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.array.Npy;
import rectiflow.apps.data.load.DatasetResolver;
import rectiflow.apps.mpi.Cluster;
import rectiflow.apps.plot.ImageWriters;
import rectiflow.apps.report.SampleRenderers;
import rectiflow.apps.run.JobContext;
import rectiflow.apps.run.StoredModel;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.Sampler;
import rectiflow.flows.Solution;
import rectiflow.flows.coupling.CouplingType;
import rectiflow.flows.schema.Schema;

@Command(
    name = "sample",
    showAtFileInUsageHelp = true,
    description = "Generate samples from a model.")
final class SampleCommand extends Subcommand {
  private static final int DEFAULT_IMAGE_COUNT = 100;
  private static final int DEFAULT_VECTOR_COUNT = 1_000;

  @Option(
      names = "--out",
      paramLabel = "F",
      description =
          "A .png grid or scatter plot, a .gif of the trajectory, a .npy array, a .csv table, or a new directory of images. Default: sample-1.png, sample-2.png and so on.")
  private @Nullable Path out;

  @Option(
      names = "--trajectories",
      description = "In a scatter plot, also draw the paths from the start points.")
  private boolean drawsTrajectories;

  @Option(
      names = "--from",
      paramLabel = "F",
      description =
          "Start points instead of random ones: standard normal noise as .npy or .csv, or examples of the model's source.")
  private @Nullable String from;

  @Mixin private ImageEditOptions edit = new ImageEditOptions();
  @Mixin private OverwriteOptions overwrite = new OverwriteOptions();
  @Mixin private SamplingOptions options = new SamplingOptions();

  @Override
  public Integer call() throws IOException {
    Cluster cluster = getContext().cluster();
    JobContext context = getContext().createJobContext(options.getCompute());
    StoredModel model = StoredModel.open(options.getModelPath());
    Schema schema = model.getSchema();
    OutputWriter output =
        OutputWriter.create(
            out == null ? OutputWriter.findNumberedPath() : out,
            model,
            schema.table(),
            Optional.ofNullable(from),
            cluster);
    if (drawsTrajectories && (schema.describesImages() || output.format() != OutputFormat.PNG)) {
      throw new InvalidInputException("--trajectories applies only to a .png of vectors");
    }
    for (String input : edit.getInputs()) {
      if (from != null) {
        throw new InvalidInputException("--from cannot be combined with --image or --interpolate");
      }
      OutputGuard.checkWritable(output.path(), model, Optional.of(input));
    }
    overwrite.checkReplaceable(output.path(), context);
    try (SamplingSession session = SamplingSession.open(context, options.getCompute(), model)) {
      if (cluster.team().size() > 1) {
        cluster.requireSame("models, by their checksum", Checksum.of(session.flow().weights()));
      }
      Solution solution =
          edit.getInputs().isEmpty()
              ? writeSamples(session, output)
              : edit.writeImages(session, options, output);
      session.progress().printLine(session.formatEvaluationCount(solution) + cluster.describe());
    }
    overwrite.recordOutput(output.path(), context, getContext().err());
    getContext().out().println("Wrote " + output.path());
    return 0;
  }

  private Solution writeSamples(SamplingSession session, OutputWriter output) throws IOException {
    Schema schema = session.model().getSchema();
    Sampler sampler = options.createSampler(session, false);
    InputBatch input =
        from == null
            ? InputBatch.of(
                sampler.startPoints(
                    options.getCount(
                        schema.describesImages() ? DEFAULT_IMAGE_COUNT : DEFAULT_VECTOR_COUNT)))
            : readStartPoints(from, session, sampler);
    Tensor start = input.values();
    if (from != null) {
      getContext()
          .cluster()
          .requireSame("start points, by their checksum", Integer.toHexString(start.hashCode()));
    }
    Solution solution =
        drawsTrajectories || output.format() == OutputFormat.GIF
            ? sampler.trajectory(start, ImageWriters.FRAME_COUNT)
            : sampler.solve(start);
    output.writeStates(
        solution.states(),
        SampleRenderers.create(schema, start.shape().dim(0), sampler::getLabel, Optional.empty()),
        schema.table(),
        row -> schema.classNames().get(sampler.getLabel(row)),
        input.rows());
    return solution;
  }

  private InputBatch readStartPoints(String name, SamplingSession session, Sampler sampler)
      throws IOException {
    StoredModel model = session.model();
    Schema schema = model.getSchema();
    if (model.startsFromNoise() && DatasetResolver.isArray(name)) {
      Tensor noise = Npy.read(Path.of(name));
      return InputBatch.of(noise.slice(0, 0, options.getInputCount(noise.shape().dim(0), name)));
    }
    DatasetBundle data = session.createDataReader().readStartPoints(name);
    if (model.startsFromNoise() && data.isImages()) {
      throw new InvalidInputException(
          "this model starts from noise, so --from takes a .npy file of it");
    }
    data.warnings().forEach(session.progress()::printLine);
    int count = options.getInputCount(data.train().size(), name);
    boolean isPaired = model.metadata().flow().coupling().type() == CouplingType.PAIRED;
    // In unpaired translation, a source's own classes are unrelated to the data's, unless invert
    // wrote them.
    boolean hasModelClasses =
        Files.isRegularFile(Path.of(name)) && schema.classNames().containsAll(data.classNames());
    if (model.startsFromNoise() || isPaired || hasModelClasses) {
      options.copyLabels(sampler, schema, data.train(), data.classNames(), count);
    }
    if (isPaired && schema.hasClasses() && data.classNames().isEmpty() && !options.hasClass()) {
      throw new InvalidInputException(
          "this model was trained on paired examples with classes, and %s has none; give --class",
          name);
    }
    return InputBatch.takeFirst(count, data.train());
  }
}

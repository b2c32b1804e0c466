package rectiflow.apps.cli.options;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LoadOptions;
import rectiflow.apps.plot.ImageGrid;
import rectiflow.apps.plot.ImageWriters;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.Sampler;
import rectiflow.flows.Solution;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.schema.Schema;
import rectiflow.flows.schema.TableSchema;

/** The options with which {@code sample} inpaints images, or interpolates between two. */
public final class ImageEditOptions {
  private static final int DEFAULT_COUNT = 9;

  @Option(
      names = "--image",
      paramLabel = "F",
      description = "Inpaint this image, or each of a directory or an array. It needs --mask.")
  private @Nullable String image;

  @Option(
      names = "--mask",
      paramLabel = "F",
      description =
          "An image that is white where --image is generated, and black where it is kept.")
  private @Nullable String mask;

  @Option(
      names = "--interpolate",
      paramLabel = "F",
      arity = "2",
      description =
          "Generate --count images (default: "
              + DEFAULT_COUNT
              + ") from the first of these to the second.")
  private List<String> endpoints = new ArrayList<>();

  /** The files that are read; none unless these options are given. */
  public List<String> getInputs() {
    if ((image == null) != (mask == null)) {
      throw new InvalidInputException("inpainting needs both --image and --mask");
    }
    if (image != null && !endpoints.isEmpty()) {
      throw new InvalidInputException("use either --image and --mask, or --interpolate");
    }
    return image == null || mask == null
        ? endpoints.subList(Math.max(0, endpoints.size() - 2), endpoints.size())
        : List.of(image, mask);
  }

  /** Generates the images, and writes them. */
  public Solution writeImages(SamplingSession session, SamplingOptions options, OutputWriter output)
      throws IOException {
    Schema schema = session.flow().schema();
    if (!schema.describesImages()) {
      throw new InvalidInputException("--image and --interpolate apply only to a model of images");
    }
    // An arbitrary class would conflict with the image's own.
    boolean lacksClass = schema.hasClasses() && !options.hasClass();
    if (lacksClass
        && !(session.flow().formulation().supportsUnconditional() && options.allowsNullClass())) {
      throw new InvalidInputException(
          "give the images' --class, which guidance and a model without label dropout need");
    }
    boolean isInpainting = image != null;
    Sampler sampler = options.createSampler(session, !isInpainting);
    if (lacksClass) {
      sampler.guidance(0);
    }
    Consumer<String> log = session.progress()::printLine;
    DatasetBundle first = readImages(getInputs().getFirst(), schema.shape(), session, log);
    return isInpainting
        ? inpaint(
            first.train(),
            readImages(getInputs().getLast(), schema.shape().with(0, 1), session, _ -> {}).train(),
            sampler,
            options,
            output)
        : interpolate(
            first,
            readImages(getInputs().getLast(), schema.shape(), session, log),
            sampler,
            options.getCount(DEFAULT_COUNT),
            output);
  }

  private static DatasetBundle readImages(
      String name, Shape shape, SamplingSession session, Consumer<String> log) throws IOException {
    DatasetBundle data =
        session.context().resolver().load(name, LoadOptions.like(TableSchema.NONE, shape, false));
    if (!data.isImages()) {
      throw new InvalidInputException(
          "%s holds vectors, but an image of %s is needed", name, shape);
    }
    data.warnings().forEach(warning -> log.accept(name + ": " + warning));
    return data;
  }

  private Solution inpaint(
      Dataset images, Dataset masks, Sampler sampler, SamplingOptions options, OutputWriter output)
      throws IOException {
    if (masks.size() != 1 && masks.size() != images.size()) {
      throw new InvalidInputException(
          "--mask has %,d images and --image %,d; give one mask, or one for each image",
          masks.size(), images.size());
    }
    int count = options.getCount(images.size() == 1 ? DEFAULT_COUNT : images.size());
    if (count < 1) {
      throw new InvalidInputException("--count must be at least 1, but got %d", count);
    }
    Tensor levels = stackCyclic(masks, count);
    Tensor binaryMask = Tensor.generate(levels.shape(), i -> levels.get(i) > 0.5 ? 1 : 0);
    if (IntStream.range(0, binaryMask.shape().size())
        .allMatch(i -> binaryMask.get(i) == binaryMask.get(0))) {
      throw new InvalidInputException(
          "%s is all %s at the model's size; make it white where the image is generated, and black elsewhere",
          String.valueOf(mask), binaryMask.get(0) == 0 ? "dark" : "light or transparent");
    }
    Solution solution =
        output.format() == OutputFormat.GIF
            ? sampler.inpaint(stackCyclic(images, count), binaryMask, ImageWriters.FRAME_COUNT)
            : sampler.inpaint(stackCyclic(images, count), binaryMask);
    output.writeImages(solution.states(), ImageGrid.of(count, 0));
    return solution;
  }

  private static Tensor stackCyclic(Dataset images, int count) {
    return images.select(count, i -> i % images.size()).stackFirst(count);
  }

  private static Solution interpolate(
      DatasetBundle first, DatasetBundle last, Sampler sampler, int count, OutputWriter output)
      throws IOException {
    Solution solution =
        sampler.interpolate(requireSingleImage(first), requireSingleImage(last), count);
    Tensor images = solution.result();
    if (output.format() == OutputFormat.GIF) {
      output.writeImages(
          IntStream.range(0, count).mapToObj(i -> images.slice(0, i, 1)).toList(),
          ImageGrid.of(1, 0));
    } else {
      output.writeImages(List.of(images), ImageGrid.createSequence(count));
    }
    return solution;
  }

  private static Tensor requireSingleImage(DatasetBundle data) {
    if (data.train().size() != 1) {
      throw new InvalidInputException(
          "--interpolate takes two single images, but %s holds %,d",
          data.name(), data.train().size());
    }
    return data.train().stackFirst(1).reshape(data.train().shape());
  }
}

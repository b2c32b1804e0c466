package rectiflow.apps.cli.options;

import static java.util.Objects.requireNonNullElse;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Sampler;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.schema.Schema;

/** Adds the count and the class, for the commands that write examples. */
public final class SamplingOptions extends SolverOptions {
  @Option(
      names = "--count",
      paramLabel = "N",
      description =
          "The number of examples. Default: all of an input, or else 100 images or 1,000 vectors.")
  private @Nullable Integer count;

  @Option(
      names = "--class",
      paramLabel = "C",
      description =
          "One class name for all examples. Default: the input's classes, or else class i mod K for sample i, in sorted order.")
  private @Nullable String className;

  /** Whether a class was given. */
  public boolean hasClass() {
    return className != null;
  }

  /** The count, or a default. */
  public int getCount(int defaultCount) {
    return requireNonNullElse(count, defaultCount);
  }

  /** The number of examples to take from an input of {@code size}. */
  public int getInputCount(int size, String inputName) {
    if (count != null && (count < 1 || count > size)) {
      throw new InvalidInputException(
          "--count must be from 1 to the %d examples of %s, but got %d", size, inputName, count);
    }
    return getCount(size);
  }

  @Override
  public Sampler createSampler(SamplingSession session, boolean isBackward) {
    Sampler sampler = super.createSampler(session, isBackward);
    return className == null
        ? sampler
        : sampler.label(session.flow().schema().findLabel(className));
  }

  /** Gives the sampler an input's classes, matched to the model's by name, unless one was given. */
  public void copyLabels(
      Sampler sampler, Schema schema, Dataset examples, List<String> classNames, int exampleCount) {
    if (className == null && !classNames.isEmpty() && schema.hasClasses()) {
      Map<Integer, Integer> modelLabels = new HashMap<>();
      sampler.labels(
          IntStream.range(0, exampleCount)
              .map(i ->
                  modelLabels.computeIfAbsent(
                      examples.label(i), label -> schema.findLabel(classNames.get(label))))
              .toArray());
    }
  }
}

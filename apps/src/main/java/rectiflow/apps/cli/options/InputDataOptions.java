package rectiflow.apps.cli.options;

import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Sampler;
import rectiflow.flows.data.Dataset;

/** The options that name the examples from which a flow is integrated backward. */
public final class InputDataOptions {
  /** The values of {@code --split}. */
  public enum Split {
    TRAIN,
    TEST
  }

  @Option(
      names = "--data",
      paramLabel = "D",
      required = true,
      description = "The examples, in any form that 'train' takes.")
  private String name = "";

  @Option(
      names = "--split",
      paramLabel = "NAME",
      description = "train or test. Default: test, if the data has one.")
  private @Nullable Split split;

  /** The data's path or built-in name. */
  public String getName() {
    return name;
  }

  /** Reads the examples, and gives the sampler their classes. */
  public InputBatch load(SamplingSession session, SamplingOptions options, Sampler sampler)
      throws IOException {
    DatasetBundle data = session.createDataReader().readExamples(name);
    data.warnings().forEach(session.progress()::printLine);
    if (split == Split.TEST && data.test().isEmpty()) {
      throw new InvalidInputException("%s has no test split", name);
    }
    Dataset examples = split == Split.TRAIN ? data.train() : data.test().orElse(data.train());
    int count = options.getInputCount(examples.size(), name);
    options.copyLabels(sampler, session.flow().schema(), examples, data.classNames(), count);
    return InputBatch.takeFirst(count, examples);
  }
}

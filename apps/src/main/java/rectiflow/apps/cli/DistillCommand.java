package rectiflow.apps.cli;

import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import rectiflow.apps.train.PairSettings;
import rectiflow.apps.train.ReflowJob;

@Command(
    name = "distill",
    showAtFileInUsageHelp = true,
    description = "Distill a run, best a reflowed one, into a generator of one or a few steps.",
    footer = StudentCommand.BUDGET_HELP)
final class DistillCommand extends StudentCommand {
  @Option(
      names = "--sample-steps",
      paramLabel = "K",
      description = "The generator's Euler steps. Default: 1.")
  private int sampleStepCount = 1;

  @Option(
      names = "--fresh-pairs",
      description =
          "Generate new pairs, as any other option for pairs does too. Default: reuse those that RUN was trained on, if it has enough.")
  private boolean usesFreshPairs;

  @Override
  ReflowJob createJob(Path teacherDirectory) {
    ReflowJob job = ReflowJob.distill(teacherDirectory, sampleStepCount);
    return usesFreshPairs ? job.pairs(PairSettings::fresh) : job;
  }
}

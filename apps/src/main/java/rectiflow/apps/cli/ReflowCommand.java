package rectiflow.apps.cli;

import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import rectiflow.apps.train.ReflowJob;
import rectiflow.flows.Defaults;
import rectiflow.flows.model.SamplingConfig;
import rectiflow.flows.objective.TimeDistribution;

@Command(
    name = "reflow",
    showAtFileInUsageHelp = true,
    description = "Straighten a run's flow on its own pairs of start points and samples.",
    footer = StudentCommand.BUDGET_HELP)
final class ReflowCommand extends StudentCommand {
  @Option(
      names = "--rounds",
      paramLabel = "N",
      description =
          "Reflow N times. Each round gets all of --steps or --epochs, and an equal part of --minutes. Default: 1.")
  private int roundCount = 1;

  @Option(
      names = "--time",
      paramLabel = "NAME",
      description =
          "The distribution of training times: u-shaped, uniform, logit-normal, or discrete for the grid of --sample-steps. Default: ${bundle:image-student.time}.")
  private TimeDistribution.@Nullable Type timeType;

  @Option(
      names = "--sample-steps",
      paramLabel = "K",
      description = "The Euler steps that 'sample' will take. Default: ${bundle:reflow-steps}.")
  private int sampleStepCount = Defaults.REFLOW_STEP_COUNT;

  @Override
  ReflowJob createJob(Path teacherDirectory) {
    return ReflowJob.reflow(teacherDirectory)
        .rounds(roundCount)
        .configure(training -> {
          Optional.ofNullable(timeType)
              .ifPresent(type -> training.times(new TimeDistribution(type, sampleStepCount)));
          training.adjustSampling(sampling ->
              new SamplingConfig(sampling.solver(), sampleStepCount, sampling.guidance()));
        });
  }
}

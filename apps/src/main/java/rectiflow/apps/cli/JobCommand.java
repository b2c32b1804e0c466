package rectiflow.apps.cli;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;
import picocli.CommandLine.Mixin;
import rectiflow.apps.cli.options.ComputeOptions;
import rectiflow.apps.cli.options.RunOptions;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.RunFile;
import rectiflow.apps.terminal.ShellQuoting;
import rectiflow.apps.train.JobResult;
import rectiflow.apps.train.ResumeJob;
import rectiflow.apps.train.RunJob;
import rectiflow.flows.objective.Reflow;
import rectiflow.flows.schema.Schema;

/** A command that trains into a run directory, or resumes one. */
abstract class JobCommand extends Subcommand {
  @Mixin final RunOptions runOptions = new RunOptions();
  @Mixin final ComputeOptions compute = new ComputeOptions();

  /** Runs a new job into {@code directory}, or else into a numbered one. */
  abstract JobResult runNewJob(Optional<Path> directory) throws IOException;

  /** Adds this command's own options and checks to a resume. */
  abstract void configureResume(ResumeJob job);

  @Override
  public final Integer call() throws IOException {
    Optional<Path> resumed = runOptions.getResumedDirectory();
    JobResult result =
        resumed.isPresent() ? resume(resumed.get()) : runNewJob(runOptions.getOutputDirectory());
    if (result.exitStatus() == 0) {
      printSummary(result.run(), result.config());
    }
    return result.exitStatus();
  }

  /** Applies the options that all jobs share. */
  final <J extends RunJob<J>> J configureJob(J job) {
    runOptions.applyTo(job);
    compute.applyTo(job);
    return job.context(getContext().createJobContext(compute))
        .recordOptions(OptionValues.collectImmutableOptions(getArguments()));
  }

  private JobResult resume(Path directory) throws IOException {
    ResumeJob job =
        configureJob(ResumeJob.of(directory))
            .validate(run -> OptionValues.requireUnchanged(getArguments(), run));
    configureResume(job);
    return job.run();
  }

  private void printSummary(RunDirectory run, RunConfig config) {
    PrintWriter out = getContext().out();
    Stream.of(
            RunFile.MODEL,
            RunFile.SAMPLES,
            RunFile.ANIMATION,
            RunFile.TRAJECTORIES,
            RunFile.LOSS_CHART,
            RunFile.REPORT)
        .filter(file -> file == RunFile.MODEL || (config.output().report() && run.contains(file)))
        .forEach(file -> out.println("Wrote " + run.resolve(file)));
    String path = ShellQuoting.quote(run.path());
    Schema schema = config.model().schema();
    out.println();
    out.println("Try next:");
    out.println(
        "  ./rectiflow sample "
            + path
            + (schema.hasClasses()
                ? " --class " + ShellQuoting.quote(schema.classNames().getLast())
                : "")
            + " --out more."
            + (schema.describesImages() ? "png" : "csv"));
    out.println("  ./rectiflow sample " + path + " --seed 1 --out more.gif");
    out.println("  ./rectiflow eval " + path);
    if (config.model().flow().objective().create() instanceof Reflow) {
      out.println("  ./rectiflow distill " + path + " --sample-steps 1");
    }
    if (config.data().name().equals(DatasetBundle.DIGITS)) {
      out.println("  ./rectiflow train --data mnist --minutes 10");
    }
  }
}

package rectiflow.apps.cli;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;
import rectiflow.apps.cli.options.PairOptions;
import rectiflow.apps.cli.options.StudentOptions;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.RunFile;
import rectiflow.apps.train.ExistingRun;
import rectiflow.apps.train.JobResult;
import rectiflow.apps.train.ReflowJob;
import rectiflow.apps.train.ResumeJob;
import rectiflow.core.InvalidInputException;

/** What {@code reflow} and {@code distill} share: a new run that trains on a teacher's pairs. */
abstract class StudentCommand extends JobCommand {
  static final String BUDGET_HELP =
      "%nThe default budget is ${bundle:student-image-steps} steps for images, and ${bundle:student-vector-steps} for vectors. Epochs are passes over the pairs, and minutes include generating them.";

  @Parameters(
      paramLabel = "RUN",
      arity = "0..1",
      description = "The teacher's run, which is only read.")
  private @Nullable Path teacher;

  @Mixin private StudentOptions hyperparameters = new StudentOptions();
  @Mixin private PairOptions pairs = new PairOptions();

  abstract ReflowJob createJob(Path teacherDirectory);

  @Override
  final JobResult runNewJob(Optional<Path> directory) throws IOException {
    if (teacher == null) {
      throw new InvalidInputException("name the teacher's run: rectiflow %s RUN", getName());
    }
    ReflowJob job =
        configureJob(createJob(teacher))
            .pairs(pairs::applyTo)
            .configure(hyperparameters::applyTo)
            .configure(runOptions::applyTo)
            .configure(training -> training.seed(compute.getSeed()));
    return directory.isPresent() ? job.run(directory.get()) : job.run();
  }

  @Override
  final void configureResume(ResumeJob job) {
    job.validate(this::checkTeacher);
  }

  private void checkTeacher(ExistingRun run) {
    if (!run.config().model().flow().objective().name().equals(getName())) {
      throw new InvalidInputException(
          "%s was not made by %s; %s",
          run.directory().path(), getName(), run.directory().formatResumeHint());
    }
    if (teacher != null
        && !new RunDirectory(teacher)
            .resolve(RunFile.MODEL)
            .toAbsolutePath()
            .normalize()
            .toString()
            .equals(run.config().data().initialWeights())) {
      throw new InvalidInputException(
          "--resume keeps the run's own teacher; leave %s out", teacher);
    }
  }

  private String getName() {
    return getArguments().commandSpec().name();
  }
}

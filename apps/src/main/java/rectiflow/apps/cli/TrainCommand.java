package rectiflow.apps.cli;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import rectiflow.apps.cli.options.DataOptions;
import rectiflow.apps.cli.options.FlowOptions;
import rectiflow.apps.cli.options.ModelOptions;
import rectiflow.apps.cli.options.TrainOptions;
import rectiflow.apps.train.JobResult;
import rectiflow.apps.train.ResumeJob;
import rectiflow.apps.train.TrainingJob;
import rectiflow.flows.Recipe;

@Command(
    name = "train",
    showAtFileInUsageHelp = true,
    description = "Train a model into a new run directory, or resume one.",
    footer = {
      "%nThe default budget is ${bundle:steps} steps, ${bundle:digits-steps} steps for the built-in digits, and ${bundle:classic-epochs} epochs under --recipe classic.",
      "%nThe trained model is sampled by ${bundle:image.solver} for images, by ${bundle:vector.solver} for vectors, and by ${bundle:classic.solver} at guidance ${bundle:classic.guidance} under --recipe classic."
    })
final class TrainCommand extends JobCommand {
  @Mixin private DataOptions data = new DataOptions();

  @Option(
      names = "--recipe",
      paramLabel = "NAME",
      description =
          "The defaults of the options below: standard (default), or classic for the classic MNIST recipe.")
  private Recipe recipe = Recipe.STANDARD;

  @Option(
      names = "--init",
      paramLabel = "FILE",
      description = "Start from these safetensors weights. With --steps 0, only import them.")
  private @Nullable Path initialWeights;

  @Mixin private ModelOptions model = new ModelOptions();
  @Mixin private TrainOptions hyperparameters = new TrainOptions();
  @Mixin private FlowOptions flow = new FlowOptions();

  @Override
  JobResult runNewJob(Optional<Path> directory) throws IOException {
    TrainingJob job =
        configureJob(TrainingJob.of(data::load))
            .recipe(recipe)
            .adjustNetwork((defaults, isStored) -> model.resolve(defaults, recipe, isStored))
            .configure(flow::applyTo)
            .configure(training -> hyperparameters.applyTo(training, recipe))
            .configure(runOptions::applyTo)
            .configure(training -> training.seed(compute.getSeed()));
    Optional.ofNullable(initialWeights).ifPresent(job::initialWeights);
    return directory.isPresent() ? job.run(directory.get()) : job.run();
  }

  @Override
  void configureResume(ResumeJob job) {
    data.applyTo(job);
  }
}

package rectiflow.apps.cli.options;

import static java.util.Objects.requireNonNullElse;

import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Recipe;
import rectiflow.flows.Training;
import rectiflow.flows.objective.TimeDistribution;
import rectiflow.flows.train.ScheduleType;

/** The hyperparameters of {@code train}. */
public final class TrainOptions {
  @Option(
      names = "--batch",
      paramLabel = "N",
      description =
          "The batch size. Default: ${bundle:image.batch} images (up to ${bundle:gpu.batch} on a GPU), ${bundle:vector.batch} vectors; classic recipe: ${bundle:classic.batch}.")
  private @Nullable Integer batchSize;

  @Option(
      names = "--flip",
      description =
          "Mirror each image horizontally with probability 1/2, and a paired source with it.")
  private boolean flips;

  @Option(
      names = "--lr",
      paramLabel = "X",
      description =
          "The peak learning rate. Default: ${bundle:image.lr} for images, ${bundle:vector.lr} for vectors; classic recipe: ${bundle:classic.lr}.")
  private @Nullable Double learningRate;

  @Option(
      names = "--schedule",
      paramLabel = "NAME",
      description =
          "The learning-rate schedule: trapezoid (warmup-stable-decay), staircase (step decay) or constant. Default: ${bundle:image.schedule}; classic recipe: ${bundle:classic.schedule}.")
  private @Nullable ScheduleType schedule;

  @Mixin private OptimizerOptions optimizer = new OptimizerOptions();

  @Option(
      names = "--clip",
      paramLabel = "X",
      description =
          "The gradient clipping norm; 0 for none. Default: ${bundle:image.clip}; classic recipe: ${bundle:classic.clip}.")
  private @Nullable Double clipNorm;

  @Option(
      names = "--average",
      paramLabel = "X",
      description =
          "The EMA decay of the weights; 0 for none. Default: ${bundle:image.average}; consistency training: ${bundle:consistency.average}; classic recipe: ${bundle:classic.average}.")
  private @Nullable Double emaDecay;

  @Option(
      names = "--time",
      paramLabel = "NAME",
      description =
          "The distribution of training times: early, uniform, discrete, logit-normal or u-shaped. Default: ${bundle:image.time} for flow matching from noise to images under the standard recipe, and otherwise ${bundle:vector.time}.")
  private TimeDistribution.@Nullable Type timeType;

  @Option(
      names = "--time-steps",
      paramLabel = "N",
      description =
          "The number of discrete times, and so of Euler steps in sampling. Default: ${bundle:time-steps}, or the classic recipe's steps.")
  private @Nullable Integer timeStepCount;

  @Option(
      names = "--label-dropout",
      paramLabel = "X",
      description =
          "The probability of dropping a label, which classifier-free guidance needs. Default: ${bundle:label-dropout}.")
  private @Nullable Double labelDropout;

  /** Applies the options that were given. */
  public void applyTo(Training training, Recipe recipe) {
    if (timeStepCount != null && timeType != TimeDistribution.Type.DISCRETE) {
      throw new InvalidInputException("--time-steps needs --time discrete");
    }
    training.flip(flips);
    optimizer.applyTo(training);
    Optional.ofNullable(batchSize).ifPresent(training::batch);
    Optional.ofNullable(learningRate).ifPresent(training::learningRate);
    Optional.ofNullable(schedule).ifPresent(training::schedule);
    Optional.ofNullable(clipNorm).ifPresent(training::clip);
    Optional.ofNullable(emaDecay).ifPresent(training::emaDecay);
    Optional.ofNullable(labelDropout).ifPresent(training::labelDropout);
    Optional.ofNullable(timeType)
        .ifPresent(type ->
            training.times(
                new TimeDistribution(
                    type, requireNonNullElse(timeStepCount, recipe.getEulerStepCount()))));
  }
}

package rectiflow.apps.cli.options;

import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import rectiflow.flows.Training;
import rectiflow.flows.objective.LossType;

/** The hyperparameters of {@code reflow} and {@code distill}. */
public final class StudentOptions {
  @Option(
      names = "--batch",
      paramLabel = "N",
      description =
          "The batch size. Default: ${bundle:image-student.batch} images, ${bundle:vector-student.batch} vectors.")
  private @Nullable Integer batchSize;

  @Option(
      names = "--lr",
      paramLabel = "X",
      description =
          "The peak learning rate. Default: ${bundle:image-student.lr} for images, ${bundle:vector-student.lr} for vectors.")
  private @Nullable Double learningRate;

  @Option(
      names = "--average",
      paramLabel = "X",
      description =
          "The EMA decay of the weights; 0 for none. Default: ${bundle:image-student.average}.")
  private @Nullable Double emaDecay;

  @Option(
      names = "--loss",
      paramLabel = "NAME",
      description =
          "squared or pseudo-huber. Default: ${bundle:image-student.loss} for images, ${bundle:vector-student.loss} for vectors.")
  private @Nullable LossType loss;

  @Mixin private OptimizerOptions optimizer = new OptimizerOptions();

  /** Applies the options that were given. */
  public void applyTo(Training training) {
    optimizer.applyTo(training);
    Optional.ofNullable(batchSize).ifPresent(training::batch);
    Optional.ofNullable(learningRate).ifPresent(training::learningRate);
    Optional.ofNullable(emaDecay).ifPresent(training::emaDecay);
    Optional.ofNullable(loss).ifPresent(training::loss);
  }
}

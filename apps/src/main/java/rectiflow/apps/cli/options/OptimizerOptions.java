package rectiflow.apps.cli.options;

import static java.util.Objects.requireNonNullElse;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import rectiflow.flows.Training;
import rectiflow.flows.train.OptimizerConfig;

/** The options that choose the optimizer. */
final class OptimizerOptions {
  @Option(
      names = "--optimizer",
      paramLabel = "NAME",
      description =
          "adam or muon. Default: ${bundle:image.optimizer} for images, ${bundle:vector.optimizer} for vectors; classic recipe: ${bundle:classic.optimizer}.")
  private OptimizerConfig.@Nullable Type type;

  @Option(
      names = "--weight-decay",
      paramLabel = "X",
      description =
          "Decoupled weight decay, as in AdamW. Default: ${bundle:vector.weight-decay} for flow matching on vectors under the standard recipe, and otherwise ${bundle:image.weight-decay}.")
  private @Nullable Double weightDecay;

  void applyTo(Training training) {
    training.adjustOptimizer(config ->
        config
            .withType(requireNonNullElse(type, config.type()))
            .withWeightDecay(requireNonNullElse(weightDecay, config.adam().weightDecay())));
  }
}

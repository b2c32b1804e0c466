package rectiflow.apps.cli.options;

import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import rectiflow.apps.train.PairSettings;
import rectiflow.flows.solver.SolverType;

/** The options that say how a teacher generates the pairs of {@code reflow} and {@code distill}. */
public final class PairOptions {
  @Option(
      names = "--pairs",
      paramLabel = "N",
      description =
          "The number of pairs. Default: enough for ${bundle:pair-epochs} epochs, up to ${bundle:image-pairs} of images or ${bundle:vector-pairs} of vectors, and 2 GB.")
  private @Nullable Integer count;

  @Option(
      names = "--pair-share",
      paramLabel = "X",
      description =
          "The largest fraction of --minutes that generating pairs may take. Default: ${bundle:pair-share}.")
  private @Nullable Double timeFraction;

  @Option(
      names = "--pair-solver",
      paramLabel = "NAME",
      description =
          "The teacher's solver. Default: midpoint if its velocity field is smooth, and otherwise its own.")
  private @Nullable SolverType solver;

  @Option(
      names = "--pair-steps",
      paramLabel = "N",
      description =
          "That solver's steps. Default: ${bundle:image-pair-steps} for images, ${bundle:vector-pair-steps} for vectors; ${bundle:time-steps} for euler.")
  private @Nullable Integer stepCount;

  @Option(
      names = "--guidance",
      paramLabel = "G",
      description =
          "The teacher's classifier-free guidance scale, which the result has built in. Default: the teacher's own.")
  private @Nullable Double guidance;

  @Option(
      names = "--inverted",
      paramLabel = "X",
      description =
          "The fraction of pairs that come from inverting the run's real data. Default: 0.")
  private @Nullable Double invertedFraction;

  /** Applies the options that were given. */
  public void applyTo(PairSettings settings) {
    Optional.ofNullable(count).ifPresent(settings::count);
    Optional.ofNullable(timeFraction).ifPresent(settings::timeFraction);
    Optional.ofNullable(solver).ifPresent(settings::solver);
    Optional.ofNullable(stepCount).ifPresent(settings::steps);
    Optional.ofNullable(guidance).ifPresent(settings::guidance);
    Optional.ofNullable(invertedFraction).ifPresent(settings::invertedFraction);
  }
}

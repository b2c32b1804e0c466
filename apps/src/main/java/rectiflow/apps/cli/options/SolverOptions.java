package rectiflow.apps.cli.options;

import static java.util.Objects.requireNonNullElse;

import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import rectiflow.apps.run.ProgressListener;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Flow;
import rectiflow.flows.Sampler;
import rectiflow.flows.eval.Evaluator;
import rectiflow.flows.eval.SolverSpec;
import rectiflow.flows.model.SamplingConfig;
import rectiflow.flows.solver.Solver;
import rectiflow.flows.solver.SolverType;

/** The options of every command that integrates a model's flow. */
public sealed class SolverOptions permits SamplingOptions {
  @Parameters(paramLabel = "RUN", description = "A run directory, or a model's .safetensors file.")
  private Path modelPath;

  @Option(
      names = "--guidance",
      paramLabel = "G",
      description =
          "The classifier-free guidance scale: 1 is the conditional model, 0 the unconditional one. Default: the model's, but 1 for likelihood and interpolation.")
  private @Nullable Double guidance;

  @Option(
      names = "--solver",
      paramLabel = "NAME",
      description =
          "euler, midpoint, heun, rk4, rk45 or sde. Default: the model's, but rk45 backwards.")
  private @Nullable SolverType solverType;

  @Option(
      names = "--steps",
      paramLabel = "N",
      description =
          "The steps of any solver but rk45; alone, it selects the model's solver. Default: the model's, but at least ${bundle:time-steps} for euler or sde in place of midpoint.")
  private @Nullable Integer stepCount;

  @Option(
      names = "--tolerance",
      paramLabel = "X",
      description = "The error tolerance of rk45; alone, it selects rk45. Default: 0.0001.")
  private @Nullable Double tolerance;

  @Option(
      names = "--batch",
      paramLabel = "N",
      description =
          "The most examples that are computed together; it is halved until it fits in memory. Default: 32 images or up to 1,024 vectors, and more on a GPU.")
  private @Nullable Integer batchSize;

  @Mixin private final ComputeOptions compute = new ComputeOptions();

  /** The run directory or model file. */
  public Path getModelPath() {
    return modelPath;
  }

  /** The options for computing. */
  public ComputeOptions getCompute() {
    return compute;
  }

  /** Whether the guidance is 0. */
  public boolean ignoresClasses() {
    return guidance != null && guidance == 0;
  }

  boolean allowsNullClass() {
    return guidance == null || guidance == 0;
  }

  /** Creates a sampler with these options, for integrating forward or backward. */
  public Sampler createSampler(SamplingSession session, boolean isBackward) {
    Flow flow = session.flow();
    if (isBackward) {
      flow.formulation().requireVelocity("integrating backwards");
    }
    Sampler sampler =
        flow.sampler()
            .solver(resolveSolver(flow.sampling(), isBackward).solver())
            .seed(compute.getSeed())
            .team(session.context().cluster().team())
            .onProgress(new ProgressListener(session.progress(), "solving"));
    Optional.ofNullable(guidance).ifPresent(sampler::guidance);
    Optional.ofNullable(batchSize).ifPresent(sampler::batch);
    return sampler;
  }

  /** Applies these options to the evaluation of a model with these sampling {@code defaults}. */
  public void applyTo(Evaluator evaluator, SamplingConfig defaults) {
    evaluator.solver(resolveSolver(defaults, false)).seed(compute.getSeed());
    Optional.ofNullable(guidance).ifPresent(evaluator::guidance);
    Optional.ofNullable(batchSize).ifPresent(evaluator::batch);
  }

  private SolverSpec resolveSolver(SamplingConfig defaults, boolean isBackward) {
    boolean prefersAdaptive = stepCount == null && (isBackward || tolerance != null);
    SolverType type =
        requireNonNullElse(solverType, prefersAdaptive ? SolverType.RK45 : defaults.solver());
    if (type == SolverType.RK45 ? stepCount != null : tolerance != null) {
      throw new InvalidInputException("rk45 takes --tolerance, and the other solvers take --steps");
    }
    return tolerance == null
        ? SolverSpec.of(type, requireNonNullElse(stepCount, defaults.getStepCount(type)))
        : new SolverSpec(type, Solver.rk45(tolerance));
  }
}

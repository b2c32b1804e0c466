package rectiflow.apps.cli;

import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;
import rectiflow.apps.cli.options.FlowOptions;
import rectiflow.apps.config.PairGenerationConfig;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.train.ExistingRun;
import rectiflow.flows.batch.BatchConfig;
import rectiflow.flows.model.EnumNames;
import rectiflow.flows.model.FlowConfig;
import rectiflow.flows.model.FlowMetadata;
import rectiflow.flows.model.NetworkConfig;
import rectiflow.flows.objective.TimeDistribution;
import rectiflow.flows.path.PathType;
import rectiflow.flows.train.OptimizationConfig;
import rectiflow.flows.train.OptimizerConfig;
import rectiflow.nn.model.UNet;

/** The values of options as text: those that a command was given, and those that a run stores. */
final class OptionValues {
  /** The options that do not determine the weights, or that the job itself checks. */
  private static final Set<String> UNRECORDED =
      Set.of(
          "--resume",
          "--out",
          "--data",
          "--source",
          "--steps",
          "--epochs",
          "--minutes",
          "--checkpoint-every",
          "--no-report",
          "--backend",
          "--precision",
          "--device",
          "--threads",
          "--profile",
          "--verbose");

  private OptionValues() {}

  /** The options of a command that determine the weights. */
  static Map<String, String> collectImmutableOptions(ParseResult arguments) {
    Map<String, String> options = new TreeMap<>();
    for (OptionSpec option : arguments.matchedOptions()) {
      options.put(option.longestName(), toRecordedText(option.getValue()));
    }
    options.keySet().removeAll(UNRECORDED);
    return options;
  }

  /** Throws if an option could make the rest of a run differ from its beginning. */
  static void requireUnchanged(ParseResult arguments, ExistingRun run) {
    RunConfig config = run.config();
    collectImmutableOptions(arguments)
        .forEach((option, value) ->
            run.requireUnchanged(
                option,
                value,
                Optional.ofNullable(config.options().get(option))
                    .or(() ->
                        Optional.ofNullable(findStoredValue(option, config))
                            .map(OptionValues::toRecordedText))));
  }

  /** The form in which {@code config.json} records an option. */
  private static String toRecordedText(Object value) {
    return switch (value) {
      case Enum<?> constant -> EnumNames.format(constant);
      case Path path -> path.toAbsolutePath().normalize().toString();
      default -> value.toString();
    };
  }

  /** A value as a user would type it. */
  static String format(Object value) {
    return switch (value) {
      case Double number -> BigDecimal.valueOf(number).stripTrailingZeros().toPlainString();
      case List<?> list ->
          list.isEmpty()
              ? "none"
              : list.stream().map(String::valueOf).collect(Collectors.joining(","));
      default -> toRecordedText(value);
    };
  }

  private static @Nullable Object findStoredValue(String option, RunConfig config) {
    BatchConfig batch = config.training().batch();
    PairGenerationConfig pairs = config.pairs();
    return switch (option) {
      case "--label" -> config.data().labelColumn();
      case "--init" -> config.data().initialWeights();
      case "--batch" -> batch.size();
      case "--micro-batch" -> batch.microBatchSize();
      case "--coupling-batch" -> batch.couplingSize();
      case "--flip" -> batch.flip();
      case "--time" -> ((TimeDistribution) batch.times()).type();
      case "--time-steps" -> ((TimeDistribution) batch.times()).stepCount();
      case "--label-dropout" -> batch.labelDropout();
      case "--seed" -> batch.seed();
      case "--sample-steps" ->
          config.hasTeacher()
              ? config.model().sampling().steps()
              : config.model().flow().objective().stepCount();
      case "--rounds" -> pairs.roundCount();
      case "--pairs" -> pairs.count();
      case "--pair-share" -> pairs.timeFraction();
      case "--pair-solver" -> pairs.sampling().solver();
      case "--pair-steps" -> pairs.sampling().steps();
      case "--guidance" -> pairs.sampling().guidance();
      case "--inverted" -> pairs.invertedFraction();
      default -> {
        Object value = findOptimizationValue(option, config.training().optimization());
        yield value == null ? findModelValue(option, config.model()) : value;
      }
    };
  }

  static @Nullable Object findOptimizationValue(String option, OptimizationConfig config) {
    OptimizerConfig optimizer = (OptimizerConfig) config.optimizer();
    return switch (option) {
      case "--loss" -> config.loss();
      case "--optimizer" -> optimizer.type();
      case "--weight-decay" -> optimizer.adam().weightDecay();
      case "--lr" -> config.learningRate();
      case "--schedule" -> config.schedule();
      case "--clip" -> config.clipNorm();
      case "--average" -> config.emaDecay();
      default -> null;
    };
  }

  private static @Nullable Object findModelValue(String option, FlowMetadata model) {
    FlowConfig flow = model.flow();
    UNet.Config levels =
        model.network() instanceof NetworkConfig.UNetConfig unet
            ? unet.levels()
            : UNet.Config.DEFAULT;
    return switch (option) {
      case "--model" -> model.network().getTypeName();
      case "--width" -> model.network().width();
      case "--multipliers" -> format(levels.multipliers());
      case "--blocks" -> levels.blocks();
      case "--attention" -> format(levels.attention());
      case "--dropout" -> levels.dropout();
      case "--path" -> flow.path().type();
      case "--sigma-min" -> flow.path().type() == PathType.LINEAR ? flow.path().sigma() : 0;
      case "--sigma" -> FlowOptions.getSigma(flow.path().create(), flow.coupling());
      case "--predict" -> flow.prediction();
      case "--coupling" -> flow.coupling().type();
      case "--objective" -> flow.objective().name();
      default -> null;
    };
  }
}

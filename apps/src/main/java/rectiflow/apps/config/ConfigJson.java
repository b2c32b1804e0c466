package rectiflow.apps.config;

import java.nio.file.Path;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.model.FlowMetadata;
import rectiflow.flows.model.Json;
import rectiflow.flows.objective.Loss;
import rectiflow.flows.objective.LossType;
import rectiflow.flows.objective.TimeDistribution;
import rectiflow.flows.objective.Times;
import rectiflow.flows.train.OptimizerConfig;
import rectiflow.flows.train.ScheduleType;
import rectiflow.nn.optim.Optimizer;
import rectiflow.nn.optim.Schedule;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.module.SimpleModule;

/** Writes a {@link RunConfig} as JSON, and reads it in any released format. */
public final class ConfigJson {
  /** The mapper of a run's files. It maps each open interface to its built-in implementation. */
  public static final JsonMapper MAPPER =
      Json.MAPPER
          .rebuild()
          .addModule(
              new SimpleModule()
                  .addAbstractTypeMapping(Times.class, TimeDistribution.class)
                  .addAbstractTypeMapping(Optimizer.class, OptimizerConfig.class)
                  .addAbstractTypeMapping(Loss.class, LossType.class)
                  .addAbstractTypeMapping(Schedule.class, ScheduleType.class))
          .build();

  private ConfigJson() {}

  /** Parses the content of {@code file}, and migrates it to the current format. */
  public static RunConfig parse(byte[] json, Path file) {
    try {
      JsonNode tree = MAPPER.readTree(json);
      int version = tree.path("format_version").asInt(0);
      FlowMetadata.checkVersion(file, version);
      if (version < 1) {
        throw new InvalidInputException(
            "%s is corrupt, or is not Rectiflow's: it has no format_version", file);
      }
      return version == 1
          ? MAPPER.treeToValue(tree, Format1RunConfig.class).migrate()
          : MAPPER.treeToValue(tree, RunConfig.class);
    } catch (JacksonException exception) {
      throw new InvalidInputException("%s is corrupt: %s", file, Json.describeError(exception));
    }
  }
}

package rectiflow.flows.model;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.stream.Stream;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.coupling.CouplingType;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.objective.ObjectiveType;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.PathType;
import rectiflow.flows.path.Prediction;
import rectiflow.flows.schema.Schema;
import rectiflow.flows.schema.TableSchema;
import rectiflow.flows.solver.SolverType;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.annotation.JsonNaming;

/**
 * The metadata that {@code FlowFile} wrote in format 1, which has neither the network nor the
 * shape. The components are that format's keys.
 */
@JsonNaming(PropertyNamingStrategies.LowerCamelCaseStrategy.class)
record Format1LibraryModel(
    List<Double> centres,
    List<Double> units,
    Prediction prediction,
    String pairs,
    double regularisation,
    boolean knowsNoClass,
    boolean fromNoise,
    List<Double> pathProbe,
    String goal,
    int fewSteps) {
  static final String METADATA_KEY = "rectiflow.flow";

  FlowMetadata migrate() {
    CouplingType coupling =
        pairs.equals("OPTIMAL_TRANSPORT") ? CouplingType.OT : parse(CouplingType.class, pairs);
    ObjectiveType objective =
        goal.equals("DISTILLATION") ? ObjectiveType.DISTILL : parse(ObjectiveType.class, goal);
    return new FlowMetadata(
        new NetworkConfig.CustomConfig("format 1"),
        new Schema(Shape.SCALAR, List.of(), List.of(), TableSchema.NONE, false),
        new FlowConfig(
            identifyPath(),
            prediction,
            new Coupling(coupling, regularisation),
            fromNoise ? FlowConfig.SourceType.GAUSSIAN : FlowConfig.SourceType.DATASET,
            Normalizer.of(centres, units),
            List.of(),
            knowsNoClass,
            ObjectiveConfig.describe(objective.create(fewSteps))),
        new SamplingConfig(
            SolverType.EULER, fewSteps > 0 ? fewSteps : SamplingConfig.DEFAULT_STEP_COUNT, 1));
  }

  private static <T extends Enum<T>> T parse(Class<T> type, String name) {
    return EnumNames.parse(EnumSet.allOf(type), EnumNames.format(name));
  }

  /**
   * Format 1 stored only the probe. At time 1/2, it is linear in the sigma of either path with one.
   */
  private PathConfig identifyPath() {
    PathConfig custom = new PathConfig(PathType.CUSTOM, 0, pathProbe);
    double offset =
        pathProbe.size() < 2
            ? 0
            : pathProbe.get(1) - PathConfig.computeProbe(FlowPath.linear(), 1).get(1);
    double sigmaMin = 2 * offset / 0.3f;
    List<PathConfig> candidates =
        new ArrayList<>(
            Stream.of(PathType.LINEAR, PathType.COSINE, PathType.VP, PathType.VE)
                .map(type -> new PathConfig(type, 0))
                .toList());
    if (sigmaMin > 0 && sigmaMin < 1) {
      candidates.add(new PathConfig(PathType.LINEAR, sigmaMin));
    }
    if (offset > 0) {
      candidates.add(new PathConfig(PathType.BRIDGE, 2 * offset));
    }
    return candidates.stream()
        .filter(path -> custom.matches(path.create(), 1))
        .findFirst()
        .orElse(custom);
  }
}

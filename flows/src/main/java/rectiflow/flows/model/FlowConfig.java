package rectiflow.flows.model;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import org.jspecify.annotations.Nullable;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.data.Source;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.Prediction;

/** A {@link Formulation}, as a model file stores it. */
public record FlowConfig(
    PathConfig path,
    Prediction prediction,
    Coupling coupling,
    SourceType source,
    Normalizer normalizer,
    List<Normalizer> conditionNormalizers,
    boolean supportsUnconditional,
    ObjectiveConfig objective) {
  /** What samples start from. */
  public enum SourceType {
    GAUSSIAN,
    DATASET,
    /** The weights of a format 1 run, which leave it and label dropout to the run's config. */
    UNRECORDED
  }

  static FlowConfig describe(Formulation formulation, int exampleSize) {
    return new FlowConfig(
        PathConfig.describe(formulation.path(), exampleSize),
        formulation.prediction(),
        formulation.coupling(),
        formulation.source().isGaussian() ? SourceType.GAUSSIAN : SourceType.DATASET,
        formulation.normalizer(),
        formulation.conditionNormalizers(),
        formulation.supportsUnconditional(),
        ObjectiveConfig.describe(formulation.objective()));
  }

  /** Creates the formulation for examples of {@code exampleSize} values. */
  public Formulation create(CustomParts parts, int exampleSize) {
    FlowPath customPath = parts.path();
    if (customPath != null && !path.matches(customPath, exampleSize)) {
      throw new InvalidInputException(
          "the model was trained on another path, of type %s", EnumNames.format(path.type()));
    }
    Objective customObjective = parts.objective();
    if (customObjective != null && !ObjectiveConfig.describe(customObjective).equals(objective)) {
      throw new InvalidInputException(
          "the model was trained with %s, but got %s",
          objective, ObjectiveConfig.describe(customObjective));
    }
    return new Formulation(
        customPath == null ? path.create() : customPath,
        prediction,
        coupling,
        resolveSource(parts.source()),
        normalizer,
        conditionNormalizers,
        supportsUnconditional,
        customObjective == null ? objective.create() : customObjective);
  }

  private Source resolveSource(@Nullable Source supplied) {
    if (source == SourceType.UNRECORDED) {
      throw new InvalidInputException(
          "the weights of a format 1 run do not record their source; open the run's directory instead");
    }
    boolean isGaussian = source == SourceType.GAUSSIAN;
    if (supplied != null && supplied.isGaussian() != isGaussian) {
      throw new InvalidInputException(
          "the model was trained from %s, but got another source",
          isGaussian ? "noise" : "a source dataset");
    }
    return requireNonNullElse(
        supplied, isGaussian ? Source.gaussian() : Source.lazy(FlowConfig::rejectMissingSource));
  }

  private static Dataset rejectMissingSource() {
    throw new InvalidInputException(
        "the model starts from a source dataset, which its file does not hold; pass that source, or the start points");
  }
}

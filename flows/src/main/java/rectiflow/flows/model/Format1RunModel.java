package rectiflow.flows.model;

import java.util.List;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.coupling.CouplingType;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.objective.ObjectiveType;
import rectiflow.flows.path.PathType;
import rectiflow.flows.path.Prediction;
import rectiflow.flows.schema.Schema;
import rectiflow.flows.schema.TableSchema;
import rectiflow.flows.solver.SolverType;
import rectiflow.nn.model.UNet;

/**
 * The model of a format 1 run, in its config and its weights. The components are that format's
 * keys.
 */
public record Format1RunModel(
    Kind kind,
    int width,
    UNet.Config structure,
    Shape shape,
    List<String> classes,
    TableSchema header,
    List<Double> centres,
    List<Double> units,
    Settings flow) {
  private static final int MLP_DEPTH = 3;

  /** The networks of format 1. */
  public enum Kind {
    UNET,
    CLASSIC,
    MLP
  }

  /** The formulation. {@code sigma} served both the bridge and Sinkhorn's regularization. */
  public record Settings(
      PathType path,
      double sigmaMin,
      double sigma,
      Prediction predict,
      CouplingType coupling,
      ObjectiveType objective,
      int sampleSteps) {}

  /** Migrates it, given what format 1 stored only in the run's config. */
  public FlowMetadata migrate(
      FlowConfig.SourceType source, boolean supportsUnconditional, SamplingConfig sampling) {
    double sigma =
        switch (flow.path) {
          case LINEAR -> flow.sigmaMin;
          case BRIDGE -> flow.sigma;
          default -> 0;
        };
    return new FlowMetadata(
        switch (kind) {
          case UNET -> new NetworkConfig.UNetConfig(width, structure);
          case CLASSIC -> new NetworkConfig.ClassicConfig(width);
          case MLP -> new NetworkConfig.MlpConfig(width, MLP_DEPTH);
        },
        new Schema(shape, classes, header),
        new FlowConfig(
            new PathConfig(flow.path, sigma),
            flow.predict,
            new Coupling(
                flow.coupling,
                flow.coupling == CouplingType.SINKHORN ? 2 * flow.sigma * flow.sigma : 0),
            source,
            Normalizer.of(centres, units),
            List.of(),
            supportsUnconditional,
            ObjectiveConfig.describe(flow.objective.create(flow.sampleSteps))),
        sampling);
  }

  /** The source is marked as unrecorded, so the other two values are never used. */
  FlowMetadata migrateWithoutConfig() {
    return migrate(
        FlowConfig.SourceType.UNRECORDED,
        false,
        new SamplingConfig(SolverType.EULER, SamplingConfig.DEFAULT_STEP_COUNT, 1));
  }
}

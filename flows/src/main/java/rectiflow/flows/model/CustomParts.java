package rectiflow.flows.model;

import org.jspecify.annotations.Nullable;
import rectiflow.flows.data.Source;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.path.FlowPath;
import rectiflow.nn.model.Network;

/**
 * The parts of a model that a file cannot hold, because they are code or data. Each is checked
 * against the file. A null part is taken from the file.
 */
public record CustomParts(
    @Nullable Network network,
    @Nullable FlowPath path,
    @Nullable Objective objective,
    @Nullable Source source) {
  /** No parts, which suffices for a built-in model that starts from noise. */
  public static final CustomParts NONE = new CustomParts(null, null, null, null);

  /** A copy with a network. */
  public CustomParts withNetwork(Network value) {
    return new CustomParts(value, path, objective, source);
  }

  /** A copy with a path. */
  public CustomParts withPath(FlowPath value) {
    return new CustomParts(network, value, objective, source);
  }

  /** A copy with an objective. */
  public CustomParts withObjective(Objective value) {
    return new CustomParts(network, path, value, source);
  }

  /** A copy with a source. */
  public CustomParts withSource(Source value) {
    return new CustomParts(network, path, objective, value);
  }
}

package rectiflow.flows.sample;

import rectiflow.core.graph.Node;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.model.Condition;
import rectiflow.nn.model.Network;

/** Extrapolates from a network's unconditional output to its conditional one, by {@code scale}. */
record ClassifierFreeGuidance(Network network, double scale) {
  /** A scale of 0 or 1 takes one forward pass, and any other two. */
  Node predict(Scope scope, Node x, Node time, Condition condition) {
    Condition dropped = condition.drop(network.classes());
    if (scale == 0 || scale == 1) {
      return network.velocity(scope, x, time, scale == 0 ? dropped : condition);
    }
    return network
        .velocity(scope, x, time, dropped)
        .lerp(network.velocity(scope, x, time, condition), Node.constant(scale));
  }
}

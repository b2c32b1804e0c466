package rectiflow.flows;

import rectiflow.core.backend.Backend;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.model.Formulation;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.model.Network;

/** A network without parameters, whose flow is known in closed form. */
record LambdaNetwork(Shape shape, int classes, Field field) implements Network {
  interface Field {
    Node at(Node x, Node time, Node label);
  }

  @Override
  public Node velocity(Scope scope, Node x, Node time, Node label) {
    return field.at(x, time, label).broadcastTo(x.shape());
  }

  Flow createFlow(Normalizer normalizer, Backend backend) {
    return new Flow(
        this, parameters().initialize(0), Formulation.createRectified(normalizer), backend);
  }
}

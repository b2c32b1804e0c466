package rectiflow.flows.objective;

import rectiflow.core.graph.Node;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.model.Network;

/**
 * What an {@link Objective} builds its loss from.
 *
 * @param batch the inputs
 * @param network the network
 * @param scope the scope of the trained weights
 * @param emaScope the scope of their exponential moving average
 * @param loss the distance that the training is configured with
 */
public record LossContext(Batch batch, Network network, Scope scope, Scope emaScope, Loss loss) {
  /** The network's output under the batch's condition. */
  public Node predict(Node x, Node time) {
    return network.velocity(scope, x, time, batch.condition());
  }

  /** The output of the target network, which has the EMA weights and passes no gradient. */
  public Node predictWithEma(Node x, Node time) {
    return network.velocity(emaScope, x, time, batch.condition()).detach();
  }

  /** The flow matching loss of each example. */
  public Node computeRegressionLosses() {
    return loss.compute(predict(batch.position(), batch.time()), batch.target());
  }
}

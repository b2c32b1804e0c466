package rectiflow.flows.train;

import java.util.List;
import rectiflow.core.graph.Node;
import rectiflow.nn.optim.Adam;
import rectiflow.nn.optim.Muon;
import rectiflow.nn.optim.Optimizer;

/**
 * A built-in optimizer.
 *
 * @param type the update rule
 * @param adam the betas and the weight decay, which Muon shares
 */
public record OptimizerConfig(Type type, Adam adam) implements Optimizer {
  /** {@link Adam} or {@link Muon}. */
  public enum Type {
    ADAM,
    MUON
  }

  /** The config of a built-in optimizer; any other is returned as it is. */
  public static Optimizer describe(Optimizer optimizer) {
    return switch (optimizer) {
      case Adam adam -> new OptimizerConfig(Type.ADAM, adam);
      case Muon(Adam adam) -> new OptimizerConfig(Type.MUON, adam);
      default -> optimizer;
    };
  }

  /** A copy with another update rule. */
  public OptimizerConfig withType(Type value) {
    return new OptimizerConfig(value, adam);
  }

  /** A copy with another weight decay. */
  public OptimizerConfig withWeightDecay(double value) {
    return new OptimizerConfig(type, new Adam(adam.beta1(), adam.beta2(), value));
  }

  @Override
  public Updates step(List<Node> weights, List<Node> gradients, Node learningRate, Node gate) {
    return (type == Type.MUON ? new Muon(adam) : adam).step(weights, gradients, learningRate, gate);
  }
}

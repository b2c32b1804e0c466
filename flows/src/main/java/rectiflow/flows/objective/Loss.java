package rectiflow.flows.objective;

import rectiflow.core.graph.Node;

/** A distance between a network's output and its target. */
@FunctionalInterface
public interface Loss {
  /** The mean squared error. */
  Loss SQUARED = LossType.SQUARED;

  /** See {@link LossType#PSEUDO_HUBER}. */
  Loss PSEUDO_HUBER = LossType.PSEUDO_HUBER;

  /** Builds batch x 1 losses from two batches of one shape. */
  Node compute(Node prediction, Node target);
}

package rectiflow.flows.objective;

import rectiflow.core.graph.Node;

/** Regression on the straight lines between a teacher's pairs. */
public record Reflow() implements Objective {
  @Override
  public String getName() {
    return "reflow";
  }

  @Override
  public Node computeLosses(LossContext context) {
    return context.computeRegressionLosses();
  }

  @Override
  public boolean needsPairs() {
    return true;
  }
}

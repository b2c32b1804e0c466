package rectiflow.flows.objective;

import rectiflow.core.graph.Node;

/** Regression on the path's velocity, or on the configured prediction type. */
public record FlowMatching() implements Objective {
  @Override
  public String getName() {
    return "flow";
  }

  @Override
  public Node computeLosses(LossContext context) {
    return context.computeRegressionLosses();
  }

  @Override
  public boolean isFlowMatching() {
    return true;
  }
}

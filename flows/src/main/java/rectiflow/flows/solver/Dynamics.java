package rectiflow.flows.solver;

import rectiflow.core.backend.Program;
import rectiflow.core.graph.Node;

/** The right-hand side of the ODE or SDE that a solver integrates. States are batch x values. */
public interface Dynamics {
  /** Builds one evaluation of the derivative at a state. */
  Evaluation buildEvaluation(Node state);

  /** The g^2 of the SDE at a stochasticity of 1. */
  double getDiffusion(double time);

  /** Writes the standard normal noise of one step of the SDE. */
  void fillNoise(int step, float[] values);

  /** A derivative in a graph, whose time is set before each run. */
  interface Evaluation {
    /** The derivative of the state. */
    Node getDerivative();

    /** Sets the time, and the multiple of g^2 score / 2 that is added to the velocity. */
    void setTime(Program program, double time, double stochasticity);
  }
}

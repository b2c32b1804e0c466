package rectiflow.flows.coupling;

import rectiflow.core.random.RandomStream;

/** Solves one minibatch's transport problem. */
interface TransportSolver {
  /** Chooses a column for each row of a cost matrix. */
  void match(CostMatrix costs, RandomStream random, long position, int[] columnOfRow);
}

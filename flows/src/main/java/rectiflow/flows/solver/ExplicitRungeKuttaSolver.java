package rectiflow.flows.solver;

import java.util.ArrayList;
import java.util.List;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;

/** Equal steps, each one run of a graph whose state stays on the device. */
record ExplicitRungeKuttaSolver(ButcherTableau tableau, int steps, double stochasticity)
    implements Solver {
  ExplicitRungeKuttaSolver {
    if (steps < 1) {
      throw new InvalidInputException("a solver needs at least 1 step, but got %d", steps);
    }
  }

  @Override
  public boolean isStochastic() {
    return stochasticity > 0;
  }

  @Override
  public Integrator prepare(Dynamics dynamics, Shape shape, boolean backwards, Session session) {
    Node state = Node.variable(shape);
    List<Dynamics.Evaluation> stages = new ArrayList<>();
    Node next = state;
    for (List<Double> weights : tableau.rows()) {
      stages.add(dynamics.buildEvaluation(next));
      next = state;
      for (int stage = 0; stage < weights.size(); stage++) {
        if (weights.get(stage) != 0) {
          next =
              next.plus(
                  stages
                      .get(stage)
                      .getDerivative()
                      .times(weights.get(stage) * (backwards ? -1 : 1) / steps));
        }
      }
    }
    Node noise = Node.input(shape);
    Node noiseScale = Node.input(Shape.SCALAR);
    Program program =
        session.compile(
            new Graph(
                List.of(),
                List.of(
                    new Graph.Update(
                        state, isStochastic() ? next.plus(noise.times(noiseScale)) : next))));
    double[] stageTimes = tableau.computeStageTimes();
    float[] noiseValues = new float[isStochastic() ? shape.size() : 0];
    float[] scalar = new float[1];

    return (start, outputCount, states, progress) -> {
      session.write(state, start);
      int step = 0;
      for (long outputIndex = 1; outputIndex <= outputCount; outputIndex++) {
        for (; step < outputIndex * steps / outputCount; step++) {
          // Noise added in the last step would stay in the samples.
          double stepStochasticity = step == steps - 1 ? 0 : stochasticity;
          for (int stage = 0; stage < stageTimes.length; stage++) {
            double elapsed = (step + stageTimes[stage]) / steps;
            stages
                .get(stage)
                .setTime(program, backwards ? 1 - elapsed : elapsed, stepStochasticity);
          }
          if (isStochastic()) {
            dynamics.fillNoise(step, noiseValues);
            program.write(noise, noiseValues);
            scalar[0] =
                (float)
                    Math.sqrt(
                        stepStochasticity * dynamics.getDiffusion((step + 0.5) / steps) / steps);
            program.write(noiseScale, scalar);
          }
          program.run();
          progress.accept((step + 1.0) / steps);
        }
        states.accept(session.read(state));
      }
      return steps * stageTimes.length;
    };
  }
}

package rectiflow.flows.solver;

import java.util.function.Consumer;
import java.util.function.DoubleConsumer;
import java.util.stream.IntStream;
import org.apache.commons.math3.exception.MaxCountExceededException;
import org.apache.commons.math3.exception.NumberIsTooSmallException;
import org.apache.commons.math3.ode.FirstOrderDifferentialEquations;
import org.apache.commons.math3.ode.nonstiff.DormandPrince54Integrator;
import org.apache.commons.math3.ode.sampling.StepHandler;
import org.apache.commons.math3.ode.sampling.StepInterpolator;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** Commons Math's Dormand-Prince 5(4) on the host, with derivatives evaluated on the backend. */
record DormandPrinceSolver(double tolerance) implements Solver {
  /** Derivatives are floats, so a lower tolerance would be below their rounding error. */
  private static final double MIN_TOLERANCE = 1e-7;

  private static final int NOMINAL_STEPS = 100;
  private static final double MIN_STEP_SIZE = 1e-9;
  private static final int MAX_EVALUATIONS = 100_000;

  DormandPrinceSolver {
    if (!(tolerance >= MIN_TOLERANCE && tolerance <= 1)) {
      throw new InvalidInputException(
          "the tolerance must be from %s to 1, but got %s", MIN_TOLERANCE, tolerance);
    }
  }

  @Override
  public int steps() {
    return NOMINAL_STEPS;
  }

  @Override
  public boolean isStochastic() {
    return false;
  }

  @Override
  public boolean isAdaptive() {
    return true;
  }

  @Override
  public Integrator prepare(Dynamics dynamics, Shape shape, boolean backwards, Session session) {
    OdeFunction function = new OdeFunction(dynamics, shape, backwards, session);
    return (start, outputCount, states, progress) -> {
      DormandPrince54Integrator integrator =
          new DormandPrince54Integrator(MIN_STEP_SIZE, 1, tolerance, tolerance);
      integrator.setMaxEvaluations(MAX_EVALUATIONS);
      integrator.addStepHandler(new DenseOutputHandler(shape, outputCount, states, progress));
      double[] state = IntStream.range(0, shape.size()).mapToDouble(start::get).toArray();
      try {
        integrator.integrate(function, 0, state, 1, state);
      } catch (MaxCountExceededException | NumberIsTooSmallException stiff) {
        throw new ArithmeticException(
            "the adaptive solver cannot reach its tolerance; raise it, or use fixed steps");
      }
      return integrator.getEvaluations();
    };
  }

  /** The ODE in elapsed time, which runs from 0 to 1 in either direction. */
  private static final class OdeFunction implements FirstOrderDifferentialEquations {
    private final Node state;
    private final Dynamics.Evaluation evaluation;
    private final Program program;
    private final boolean backwards;
    private final float[] values;

    OdeFunction(Dynamics dynamics, Shape shape, boolean backwards, Session session) {
      this.backwards = backwards;
      state = Node.input(shape);
      evaluation = dynamics.buildEvaluation(state);
      program = session.compile(Graph.of(evaluation.getDerivative()));
      values = new float[shape.size()];
    }

    @Override
    public int getDimension() {
      return values.length;
    }

    @Override
    public void computeDerivatives(double elapsed, double[] currentState, double[] derivative) {
      for (int i = 0; i < values.length; i++) {
        values[i] = (float) currentState[i];
      }
      program.write(state, values);
      evaluation.setTime(program, backwards ? 1 - elapsed : elapsed, 0);
      program.run();
      program.read(evaluation.getDerivative(), values);
      for (int i = 0; i < values.length; i++) {
        if (!Float.isFinite(values[i])) {
          throw new ArithmeticException("the model's velocity is not finite");
        }
        derivative[i] = backwards ? -values[i] : values[i];
      }
    }
  }

  /** Interpolates the evenly spaced states, so that asking for them does not change the steps. */
  private static final class DenseOutputHandler implements StepHandler {
    private final Shape shape;
    private final int outputCount;
    private final Consumer<Tensor> states;
    private final DoubleConsumer progress;
    private int reportedCount;

    DenseOutputHandler(
        Shape shape, int outputCount, Consumer<Tensor> states, DoubleConsumer progress) {
      this.shape = shape;
      this.outputCount = outputCount;
      this.states = states;
      this.progress = progress;
    }

    @Override
    public void init(double start, double[] state, double end) {}

    @Override
    public void handleStep(StepInterpolator step, boolean isLast) {
      while (reportedCount < outputCount
          && (isLast || reportedCount + 1 <= outputCount * step.getCurrentTime())) {
        reportedCount++;
        step.setInterpolatedTime((double) reportedCount / outputCount);
        double[] state = step.getInterpolatedState();
        states.accept(Tensor.generate(shape, i -> state[i]));
      }
      progress.accept(step.getCurrentTime());
    }
  }
}

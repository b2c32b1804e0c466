package rectiflow.flows.sample;

import java.util.List;
import org.jspecify.annotations.Nullable;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Node;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.model.VelocityModel;
import rectiflow.flows.path.AffinePath;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.solver.Divergence;
import rectiflow.flows.solver.Dynamics;
import rectiflow.nn.layer.ParameterSet;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.model.Condition;
import rectiflow.nn.model.Network;

/**
 * A model's guided velocity field, for one batch after another. For likelihoods the state has one
 * more column, whose derivative is the divergence.
 */
final class ModelDynamics implements Dynamics {
  final Condition condition;
  private final Network network;
  private final Formulation formulation;
  private final Scope scope;
  private final double guidance;
  private final int stepCount;
  private final int exampleSize;
  private final Node probe;
  private final RandomStream random;
  private final @Nullable InpaintingConstraint constraint;
  private int firstSampleIndex;

  ModelDynamics(
      VelocityModel model,
      ParameterSet parameters,
      double guidance,
      int stepCount,
      int batchSize,
      long seed,
      @Nullable InpaintingConstraint constraint) {
    this.guidance = guidance;
    this.stepCount = stepCount;
    this.constraint = constraint;
    network = model.network();
    formulation = model.formulation();
    scope = Scope.inference(parameters);
    exampleSize = network.shape().size();
    condition = Condition.create(network.conditionShapes(), batchSize, Node::variable);
    probe = Node.variable(Shape.of(batchSize, exampleSize));
    random = RandomStream.of(seed, "trajectory");
  }

  /** Each sample keeps one Hutchinson probe for its whole trajectory. */
  void startBatch(int firstIndex, boolean needsProbe, Session session) {
    firstSampleIndex = firstIndex;
    if (needsProbe) {
      session.write(
          probe,
          Tensor.generate(
              probe.shape(), i -> random.bits((long) firstIndex * exampleSize + i) < 0 ? -1 : 1));
    }
  }

  @Override
  public Evaluation buildEvaluation(Node state) {
    return new VelocityEvaluation(state);
  }

  @Override
  public double getDiffusion(double time) {
    return formulation.path() instanceof AffinePath path
        ? path.computeDiffusion(path.clamp(time))
        : 0;
  }

  @Override
  public void fillNoise(int step, float[] values) {
    for (int row = 0; row < values.length / exampleSize; row++) {
      random.fillNormal(
          ((long) (firstSampleIndex + row) << Integer.SIZE) | step,
          values,
          row * exampleSize,
          exampleSize);
    }
    if (constraint != null) {
      constraint.maskNoise(values);
    }
  }

  /** The path's coefficients are computed on the host, in double precision. */
  private final class VelocityEvaluation implements Evaluation {
    private final Node time = Node.input(Shape.SCALAR);
    private final Node inputScale = Node.input(Shape.SCALAR);
    private final Node positionFactor = Node.input(Shape.SCALAR);
    private final Node outputFactor = Node.input(Shape.SCALAR);
    private final Node dataCoefficient = Node.input(Shape.SCALAR);
    private final Node startCoefficient = Node.input(Shape.SCALAR);
    private final Node derivative;
    private final float[] scalar = new float[1];

    VelocityEvaluation(Node state) {
      boolean tracksDensity = state.shape().dim(1) > exampleSize;
      Node position = tracksDensity ? state.slice(1, 0, exampleSize) : state;
      Node x =
          constraint == null
              ? position
              : constraint.constrainState(position, dataCoefficient, startCoefficient);
      Node input = x.times(inputScale).reshape(network.shape().batch(x.shape().dim(0)));
      Node output =
          new ClassifierFreeGuidance(network, guidance)
              .predict(scope, input, time.broadcastTo(condition.label().shape()), condition)
              .reshape(x.shape());
      Node velocity = x.times(positionFactor).plus(output.times(outputFactor));
      if (tracksDensity) {
        Node divergence =
            exampleSize <= LogLikelihood.MAX_EXACT_SIZE
                ? Divergence.exact(velocity, x)
                : Divergence.computeQuadraticForm(velocity, x, probe);
        derivative = Node.concat(1, List.of(velocity, divergence));
      } else {
        derivative = constraint == null ? velocity : constraint.constrainVelocity(velocity);
      }
    }

    @Override
    public Node getDerivative() {
      return derivative;
    }

    @Override
    public void setTime(Program program, double requestedTime, double stochasticity) {
      FlowPath path = formulation.path();
      double clampedTime = formulation.prediction().clamp(path, requestedTime);
      double positionValue =
          formulation.prediction().computePositionCoefficient(path, clampedTime, stepCount);
      double outputValue =
          formulation.prediction().computeOutputCoefficient(path, clampedTime, stepCount);
      if (stochasticity > 0 && path instanceof AffinePath affine) {
        // The drift is v + stochasticity (a v - a' x).
        double gain = 1 + stochasticity * affine.a().applyAsDouble(clampedTime);
        positionValue =
            gain * positionValue - stochasticity * affine.aDerivative().applyAsDouble(clampedTime);
        outputValue *= gain;
      }
      writeScalar(program, time, formulation.objective().toNetworkTime(clampedTime));
      writeScalar(program, inputScale, path.inputScale(clampedTime));
      writeScalar(program, positionFactor, positionValue);
      writeScalar(program, outputFactor, outputValue);
      if (constraint != null) {
        writeScalar(program, dataCoefficient, constraint.getDataCoefficient(clampedTime));
        writeScalar(program, startCoefficient, constraint.getStartCoefficient(clampedTime));
      }
    }

    private void writeScalar(Program program, Node input, double value) {
      scalar[0] = (float) value;
      program.write(input, scalar);
    }
  }
}

package rectiflow.flows;

import java.util.List;
import java.util.function.UnaryOperator;
import rectiflow.core.autodiff.Gradients;
import rectiflow.core.backend.Backend;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.data.Source;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.path.AffinePath;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.Prediction;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.model.Network;

/** The exact flow from a standard normal to N(MEAN, STD^2) in each value, on any affine path. */
record AnalyticGaussianNetwork(
    Shape shape,
    AffinePath path,
    Prediction prediction,
    UnaryOperator<Node> a,
    UnaryOperator<Node> s)
    implements Network {
  static final double MEAN = 1.5;
  static final double STD = 0.6;

  static AnalyticGaussianNetwork linear(int size, Prediction prediction) {
    return new AnalyticGaussianNetwork(
        Shape.of(size), FlowPath.linear(), prediction, t -> t, t -> Node.constant(1).minus(t));
  }

  static AnalyticGaussianNetwork cosine(int size, Prediction prediction) {
    return new AnalyticGaussianNetwork(
        Shape.of(size),
        FlowPath.cosine(),
        prediction,
        t -> t.times(Math.PI / 2).sin(),
        t -> t.times(Math.PI / 2).cos());
  }

  @Override
  public int classes() {
    return 0;
  }

  /** The expected noise, data or velocity given x. */
  @Override
  public Node velocity(Scope scope, Node x, Node time, Node label) {
    Node dataCoefficient = a.apply(time);
    Node noiseCoefficient = s.apply(time);
    Node residual =
        x.minus(dataCoefficient.times(MEAN))
            .over(dataCoefficient.times(STD).square().plus(noiseCoefficient.square()));
    Node noise = residual.times(noiseCoefficient);
    Node data = residual.times(dataCoefficient).times(STD * STD).plus(MEAN);
    return switch (prediction) {
      case NOISE -> noise;
      case DATA -> data;
      case VELOCITY -> data.times(differentiate(a, time)).plus(noise.times(differentiate(s, time)));
    };
  }

  private static Node differentiate(UnaryOperator<Node> coefficient, Node time) {
    return Gradients.of(coefficient.apply(time).sumTo(Shape.SCALAR), List.of(time)).getFirst();
  }

  Sampler sampler(Normalizer normalizer, Backend backend) {
    return new Flow(
            this,
            parameters().initialize(0),
            new Formulation(
                path, prediction, Coupling.independent(), Source.gaussian(), normalizer, false),
            backend)
        .sampler()
        .seed(0);
  }

  static double logDensity(double x, double mean, double standardDeviation) {
    return -Math.pow((x - mean) / standardDeviation, 2) / 2
        - Math.log(standardDeviation * Math.sqrt(2 * Math.PI));
  }
}

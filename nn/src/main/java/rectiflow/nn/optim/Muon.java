package rectiflow.nn.optim;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;

/**
 * Muon (Jordan et al., 2024), which updates each weight matrix with its orthogonalized Nesterov
 * momentum. A convolution weight is flattened to a matrix with a column for each index of its last
 * axis.
 *
 * @param adam the optimizer for biases, norms and thin matrices. Its beta1 is also the momentum
 *     decay, and its weight decay applies to all weights
 */
public record Muon(Adam adam) implements Optimizer {
  /** Thinner matrices are a network's first and last layers, which Muon leaves to Adam. */
  private static final int MIN_MATRIX_DIMENSION = 16;

  /** The RMS of a typical Adam update, so that one learning rate suits both optimizers. */
  private static final double UPDATE_RMS = 0.2;

  @Override
  public Updates step(List<Node> weights, List<Node> gradients, Node learningRate, Node gate) {
    Map<Node, Node> gradientByWeight =
        IntStream.range(0, weights.size())
            .boxed()
            .collect(Collectors.toMap(weights::get, gradients::get));
    List<Node> matrices = weights.stream().filter(Muon::isMatrix).toList();
    List<Node> others = weights.stream().filter(weight -> !isMatrix(weight)).toList();
    Updates adamUpdates =
        adam.step(others, others.stream().map(gradientByWeight::get).toList(), learningRate, gate);

    Node updateWeight = gate.times(1 - adam.beta1());
    Map<Node, Node> momentumByWeight = new HashMap<>();
    List<Graph.Update> state = new ArrayList<>(adamUpdates.state());
    List<Node> nesterovMomenta = new ArrayList<>();
    for (Node weight : matrices) {
      Node gradient = Objects.requireNonNull(gradientByWeight.get(weight));
      Node momentum = momentumByWeight.computeIfAbsent(weight, _ -> Node.variable(weight.shape()));
      Node next = momentum.lerp(gradient, updateWeight);
      state.add(new Graph.Update(momentum, next));
      nesterovMomenta.add(next.lerp(gradient, updateWeight).reshape(getMatrixShape(weight)));
    }

    Node rate = learningRate.times(gate);
    UnaryOperator<Node> decay = adam.createWeightDecay(rate);
    List<Node> directions = NewtonSchulz.orthogonalize(nesterovMomenta);
    List<Graph.Update> weightUpdates = new ArrayList<>(adamUpdates.weights());
    for (int i = 0; i < matrices.size(); i++) {
      Node weight = matrices.get(i);
      Shape matrix = getMatrixShape(weight);
      Node stepSize = rate.times(UPDATE_RMS * Math.sqrt(Math.max(matrix.dim(0), matrix.dim(1))));
      Node delta = directions.get(i).reshape(weight.shape()).times(stepSize);
      weightUpdates.add(new Graph.Update(weight, decay.apply(weight).minus(delta)));
    }
    Map<String, Map<Node, Node>> perWeightState = new HashMap<>(adamUpdates.perWeightState());
    perWeightState.put("muon.momentum", momentumByWeight);
    return new Updates(weightUpdates, state, adamUpdates.globalState(), perWeightState);
  }

  private static boolean isMatrix(Node weight) {
    return weight.shape().rank() >= 2
        && Math.min(getMatrixShape(weight).dim(0), getMatrixShape(weight).dim(1))
            >= MIN_MATRIX_DIMENSION;
  }

  private static Shape getMatrixShape(Node weight) {
    int columns = weight.shape().dim(-1);
    return Shape.of(weight.shape().size() / columns, columns);
  }
}

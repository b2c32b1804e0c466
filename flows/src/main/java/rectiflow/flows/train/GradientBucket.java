package rectiflow.flows.train;

import java.util.ArrayList;
import java.util.List;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;

/**
 * All gradients as one flat buffer, so that one all-reduce sums them.
 *
 * @param localSum the output that holds this process's gradients
 * @param globalSum the input that takes their sum over all processes
 * @param reducedGradients that input, split into gradients again
 */
record GradientBucket(Node localSum, Node globalSum, List<Node> reducedGradients) {
  static GradientBucket of(List<Node> gradients) {
    Node localSum =
        Node.concat(
            0,
            gradients.stream()
                .map(gradient -> gradient.reshape(Shape.of(gradient.shape().size())))
                .toList());
    Node globalSum = Node.input(localSum.shape());
    List<Node> reducedGradients = new ArrayList<>();
    int offset = 0;
    for (Node gradient : gradients) {
      reducedGradients.add(
          globalSum.slice(0, offset, gradient.shape().size()).reshape(gradient.shape()));
      offset += gradient.shape().size();
    }
    return new GradientBucket(localSum, globalSum, List.copyOf(reducedGradients));
  }
}

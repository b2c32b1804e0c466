package rectiflow.nn.optim;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.Convolution.Operand;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.KernelSpec;
import rectiflow.core.graph.LinearOps;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/**
 * Approximately orthogonalizes a matrix with matmuls alone: its singular values approach 1 and its
 * singular vectors are preserved. That is X (X'X)^(-1/2), and the Newton-Schulz iteration for the
 * root works on the small X'X only.
 */
final class NewtonSchulz {
  // Each iteration maps a singular value s to A s + B s^3 + C s^5. Five iterations map any s of at
  // least 0.002 of the matrix's norm into [0.68, 1.21], which is sufficient for Muon.
  private static final int ITERATION_COUNT = 5;
  private static final double A = 3.4445;
  private static final double B = -4.7750;
  private static final double C = 2.0315;

  /** A matrix of a much smaller norm is rounding error, and stays small. */
  private static final double NORM_EPSILON = 1e-5;

  private NewtonSchulz() {}

  /** Matrices with the same smaller dimension are iterated as one batch. */
  static List<Node> orthogonalize(List<Node> matrices) {
    Map<Integer, List<Node>> batchesBySize =
        matrices.stream()
            .collect(Collectors.groupingBy(matrix -> matrix.shape().dim(isTall(matrix) ? 1 : 0)));
    Map<Node, Node> results = new HashMap<>();
    batchesBySize.forEach((size, batch) -> {
      Node roots =
          computeInverseRoots(
              Node.concat(
                  0,
                  batch.stream()
                      .map(matrix -> computeGram(matrix).reshape(Shape.of(1, size, size)))
                      .toList()));
      for (int i = 0; i < batch.size(); i++) {
        Node matrix = batch.get(i);
        Node root = roots.slice(0, i, 1).reshape(Shape.of(size, size));
        results.put(matrix, isTall(matrix) ? multiply(matrix, root) : multiply(root, matrix));
      }
    });
    return matrices.stream().map(results::get).toList();
  }

  /** TF32 rounding can make an eigenvalue of X'X negative, and the iteration would amplify it. */
  private static Node multiply(Node left, Node right) {
    return LinearOps.keepFullPrecision(LinearOps.matmul(left, right));
  }

  private static boolean isTall(Node matrix) {
    return matrix.shape().dim(0) >= matrix.shape().dim(1);
  }

  /** The smaller of X'X and XX'. The first has the form of a linear layer's weight gradient. */
  private static Node computeGram(Node matrix) {
    if (!isTall(matrix)) {
      return LinearOps.keepFullPrecision(LinearOps.matmulTransposed(matrix, matrix));
    }
    int columns = matrix.shape().dim(1);
    Node rows = matrix.reshape(Shape.of(matrix.shape().dim(0), 1, 1, columns));
    Convolution layer = new Convolution(rows.shape(), columns, KernelSpec.POINT, KernelSpec.POINT);
    return LinearOps.keepFullPrecision(LinearOps.of(layer, Operand.WEIGHT, List.of(rows, rows)));
  }

  private static Node computeInverseRoots(Node grams) {
    int size = grams.shape().dim(1);
    Node indices = Node.constant(Tensor.generate(Shape.of(size), i -> i));
    Node identity = indices.reshape(Shape.of(size, 1)).apply(ElementwiseOp.EQUAL, indices);
    Node squaredNorms =
        grams
            .times(identity)
            .sumTo(Shape.of(grams.shape().dim(0), 1, 1))
            .plus(NORM_EPSILON * NORM_EPSILON);
    Node gram = grams.over(squaredNorms);
    Node root = evaluatePolynomial(gram, identity);
    Node factor = root;
    for (int i = 1; i < ITERATION_COUNT; i++) {
      gram = multiply(factor, multiply(gram, factor));
      factor = evaluatePolynomial(gram, identity);
      root = multiply(root, factor);
    }
    return root.over(squaredNorms.sqrt());
  }

  private static Node evaluatePolynomial(Node gram, Node identity) {
    return identity.times(A).plus(gram.times(B)).plus(multiply(gram, gram).times(C));
  }
}

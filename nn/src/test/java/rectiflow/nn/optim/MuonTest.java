package rectiflow.nn.optim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.math3.linear.MatrixUtils;
import org.apache.commons.math3.linear.RealMatrix;
import org.apache.commons.math3.linear.SingularValueDecomposition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

class MuonTest {
  private static final double LEARNING_RATE = 0.5;

  @ParameterizedTest
  @CsvSource({"144, 24, 24", "17, 70, 17", "32, 32, 32", "300, 64, 1", "64, 64, 5"})
  void orthogonalizationChangesOnlySingularValues(int rows, int columns, int rank) {
    RealMatrix matrix = sampleNormal(rows, rank, 1).multiply(sampleNormal(rank, columns, 2));
    RealMatrix other = sampleNormal(rows, columns, 3).scalarMultiply(1e-3);
    List<Node> results = NewtonSchulz.orthogonalize(List.of(toConstant(matrix), toConstant(other)));
    try (Backend backend = Backend.best();
        Session session = backend.newSession()) {
      Program program = session.compile(new Graph(results, List.of()));
      program.run();
      assertClose(program.read(results.getFirst()), orthogonalizeBySvd(matrix));
      assertClose(program.read(results.getLast()), orthogonalizeBySvd(other));
    }
  }

  @Test
  void zeroGradientStaysZero() {
    Node result =
        NewtonSchulz.orthogonalize(List.of(toConstant(MatrixUtils.createRealMatrix(20, 16))))
            .getFirst();
    try (Backend backend = Backend.best();
        Session session = backend.newSession()) {
      Program program = session.compile(Graph.of(result));
      program.run();
      assertThat(program.read(result).toArray()).containsOnly(0);
    }
  }

  @Test
  void matricesUseMuonAndBiasesUseAdamWhenGateIsOne() {
    Node convWeight = Node.variable(Shape.of(2, 2, 9, 16));
    Node bias = Node.variable(Shape.of(16));
    Node gradient = Node.input(convWeight.shape());
    Node gate = Node.input(Shape.SCALAR);
    Optimizer.Updates step =
        new Muon(new Adam(0.8, 0.99, 0.2))
            .step(
                List.of(bias, convWeight),
                List.of(Node.constant(Tensor.filled(bias.shape(), 3)), gradient),
                Node.constant(LEARNING_RATE),
                gate);
    RealMatrix momentum = MatrixUtils.createRealMatrix(36, 16);
    RealMatrix expected = momentum;
    try (Backend backend = Backend.best();
        Session session = backend.newSession()) {
      Program program = session.compile(new Graph(List.of(), step.all()));
      for (int i = 0; i < 4; i++) {
        RealMatrix gradientSample = sampleNormal(36, 16, i);
        program.write(gradient, toTensor(gradientSample).toArray());
        program.write(gate, new float[] {i % 2});
        program.run();
        if (i % 2 == 1) {
          momentum = momentum.scalarMultiply(0.8).add(gradientSample);
          RealMatrix direction =
              orthogonalizeBySvd(momentum.scalarMultiply(0.8).add(gradientSample));
          expected =
              expected
                  .scalarMultiply(1 - 0.2 * LEARNING_RATE)
                  .subtract(direction.scalarMultiply(LEARNING_RATE * 0.2 * Math.sqrt(36)));
        }
      }
      assertClose(session.read(convWeight), expected);
      // Under a constant gradient, the magnitude of each Adam update equals the learning rate.
      assertThat(session.read(bias).get(0)).isCloseTo(-0.5f * 0.9f - 0.5f, within(1e-5f));
    }
  }

  private static RealMatrix orthogonalizeBySvd(RealMatrix matrix) {
    SingularValueDecomposition svd = new SingularValueDecomposition(matrix);
    double[] values =
        Arrays.stream(svd.getSingularValues()).map(s -> s / matrix.getFrobeniusNorm()).toArray();
    for (int i = 0; i < 5; i++) {
      values =
          Arrays.stream(values)
              .map(s -> 3.4445 * s - 4.7750 * Math.pow(s, 3) + 2.0315 * Math.pow(s, 5))
              .toArray();
    }
    return svd.getU().multiply(MatrixUtils.createRealDiagonalMatrix(values)).multiply(svd.getVT());
  }

  private static void assertClose(Tensor actual, RealMatrix expected) {
    Tensor expectedTensor = toTensor(expected);
    double error =
        IntStream.range(0, expectedTensor.shape().size())
            .mapToDouble(i -> Math.pow(actual.get(i) - expectedTensor.get(i), 2))
            .sum();
    assertThat(Math.sqrt(error)).isLessThan(2e-3 * expected.getFrobeniusNorm());
  }

  private static RealMatrix sampleNormal(int rows, int columns, int seed) {
    RandomStream random = RandomStream.of(seed, "matrix");
    RealMatrix matrix = MatrixUtils.createRealMatrix(rows, columns);
    IntStream.range(0, rows * columns)
        .forEach(i -> matrix.setEntry(i / columns, i % columns, random.normal(i)));
    return matrix;
  }

  private static Tensor toTensor(RealMatrix matrix) {
    int columns = matrix.getColumnDimension();
    return Tensor.generate(
        Shape.of(matrix.getRowDimension(), columns),
        i -> matrix.getEntry(i / columns, i % columns));
  }

  private static Node toConstant(RealMatrix matrix) {
    return Node.constant(toTensor(matrix));
  }
}

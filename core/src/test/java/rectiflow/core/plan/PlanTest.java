package rectiflow.core.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import rectiflow.core.autodiff.Gradients;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.LinearOps;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

class PlanTest {
  private static final Shape SHAPE = Shape.of(48, 48);
  private static final Shape ROW = Shape.of(48);

  @Test
  void elementwiseOpsAndReductionsFuseIntoOneStep() {
    Node y = Node.input(SHAPE).times(Node.input(ROW)).plus(1).gelu();
    Plan plan = Plan.of(Graph.of(y.sumTo(ROW), y.square().sumTo(Shape.SCALAR)));
    assertThat(plan.steps()).hasSize(1);
    assertThat(plan.steps().getFirst().writes())
        .extracting(Node::shape)
        .containsExactly(ROW, Shape.SCALAR);
  }

  @Test
  void outputsOfSharedInlinedValueFuseIntoOneStep() {
    Node outer = Node.input(Shape.of(48, 1)).times(Node.input(ROW));

    assertThat(
            Plan.of(Graph.of(outer.plus(Node.input(SHAPE)), outer.times(Node.input(SHAPE))))
                .steps())
        .hasSize(1);
  }

  @Test
  void layerChainNeedsOnlyTwoActivationBuffers() {
    Node weights = Node.variable(SHAPE);
    Node x = Node.variable(SHAPE);
    for (int i = 0; i < 20; i++) {
      x = LinearOps.matmul(x, weights).silu();
    }
    Plan plan = Plan.of(Graph.of(x));
    assertThat(plan.persistentSize()).isEqualTo(SHAPE.size());
    assertThat(plan.arenaSize() - plan.persistentSize()).isEqualTo(2L * SHAPE.size());
  }

  @Test
  void activationsAreRematerialized() {
    int layerCount = 6;
    Shape large = Shape.of(512, 512);
    Node x = Node.constant(1).broadcastTo(large.with(0, 2048));
    List<Node> weights = Stream.generate(() -> Node.variable(large)).limit(layerCount).toList();
    List<Node> activations = new ArrayList<>();
    for (Node weight : weights) {
      activations.add(x);
      x = LinearOps.matmul(x, weight).silu();
    }
    List<Node> gradients =
        Gradients.of(x.sumTo(Shape.SCALAR), weights).stream()
            .map(each -> each.sumTo(Shape.of(512)))
            .toList();
    Graph rematerializing = new Graph(gradients, List.of());
    // Outputs cannot be rematerialized.
    Graph storing =
        new Graph(Stream.concat(gradients.stream(), activations.stream()).toList(), List.of());
    assertThat(Plan.of(rematerializing).steps())
        .hasSize(Plan.of(storing).steps().size() + layerCount - 1);
    try (Backend backend = Backends.open("cpu", 2);
        Session session = backend.newSession()) {
      SplittableRandom random = new SplittableRandom(1);
      weights.forEach(weight ->
          session.write(weight, Tensor.generate(large, _ -> random.nextDouble(-0.1, 0.1))));
      List<Program> programs = Stream.of(rematerializing, storing).map(session::compile).toList();
      programs.forEach(Program::run);
      gradients.forEach(gradient ->
          assertThat(programs.getFirst().read(gradient))
              .isEqualTo(programs.getLast().read(gradient)));
    }
  }

  @Test
  void elementwiseUpdatesRunInPlace() {
    Node speed = Node.variable(SHAPE);
    Node position = Node.variable(SHAPE);
    Node faster = speed.plus(position.gelu());
    Plan plan =
        Plan.of(
            new Graph(
                List.of(),
                List.of(
                    new Graph.Update(speed, faster),
                    new Graph.Update(position, position.plus(faster)))));
    assertThat(plan.steps()).hasSize(1);
    assertThat(plan.arenaSize()).isZero();
  }

  @Test
  void singleRowWeightGradientIsNotMaterialized() {
    Tensor initialWeights = Tensor.generate(Shape.of(70, 37), i -> i % 11 - 5);
    Tensor row = Tensor.generate(Shape.of(1, 70), i -> i % 3);
    Node weights = Node.variable(initialWeights.shape());
    Node x = Node.constant(row);
    Node outputGradient = Node.constant(Tensor.generate(Shape.of(37), i -> i));
    List<Node> gradients =
        Gradients.of(
            LinearOps.matmul(x, weights).times(outputGradient).sumTo(Shape.SCALAR),
            List.of(x, weights));
    Graph step =
        new Graph(
            List.of(gradients.getFirst()),
            List.of(new Graph.Update(weights, weights.minus(gradients.getLast()))));

    assertThat(Plan.of(step).arenaSize()).isLessThan(initialWeights.shape().size());
    try (Backend backend = Backends.open("cpu", 2);
        Session session = backend.newSession()) {
      session.write(weights, initialWeights);
      Program program = session.compile(step);
      program.run();

      assertThat(program.read(gradients.getFirst()))
          .isEqualTo(
              Tensor.generate(
                  row.shape(),
                  i ->
                      IntStream.range(0, 37)
                          .mapToDouble(j -> initialWeights.get(37 * i + j) * j)
                          .sum()));
      assertThat(session.read(weights))
          .isEqualTo(
              Tensor.generate(
                  initialWeights.shape(), i -> initialWeights.get(i) - row.get(i / 37) * (i % 37)));
    }
  }

  /** Fusion, shared buffers and in-place updates, against running each node as a separate graph. */
  @Property(tries = 160, seed = "3")
  void planningNeverChangesAResult(@ForAll long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    List<Node> variables = Stream.generate(() -> Node.variable(SHAPE)).limit(3).toList();
    try (Backend backend = Backends.open(random.nextBoolean() ? "cpu" : "emulated", 2);
        Backend reference = Backends.open("reference", 1);
        Session planned = backend.newSession();
        Session stepwise = reference.newSession()) {
      List<Node> nodes = new ArrayList<>(variables);
      List<Tensor> values = new ArrayList<>();
      for (Node variable : variables) {
        values.add(Tensor.generate(SHAPE, _ -> random.nextDouble(-1, 1)));
        planned.write(variable, values.getLast());
      }
      for (int i = random.nextInt(30); i > 0; i--) {
        BinaryOperator<Node> op = selectOp(random.nextInt(12));
        int left = random.nextInt(nodes.size());
        int right = random.nextInt(nodes.size());
        nodes.add(op.apply(nodes.get(left), nodes.get(right)));
        Node isolated = op.apply(Node.constant(values.get(left)), Node.constant(values.get(right)));
        Program program = stepwise.compile(Graph.of(isolated));
        program.run();
        values.add(program.read(isolated));
      }
      int[] indices = random.ints(6, 0, nodes.size()).toArray();
      List<Node> outputs = IntStream.range(3, 6).mapToObj(i -> nodes.get(indices[i])).toList();
      List<Graph.Update> updates =
          IntStream.range(0, 3)
              .mapToObj(i -> new Graph.Update(variables.get(i), nodes.get(indices[i])))
              .toList();
      Program program = planned.compile(new Graph(outputs, updates));
      program.run();
      for (int i = 0; i < indices.length; i++) {
        Tensor actual =
            i < 3 ? planned.read(variables.get(i)) : program.read(nodes.get(indices[i]));
        assertThat(actual.toArray())
            .containsExactly(values.get(indices[i]).toArray(), within(1e-4f));
      }
    }
  }

  private static BinaryOperator<Node> selectOp(int kind) {
    return switch (kind) {
      case 0, 1 -> Node::plus;
      case 2 -> Node::minus;
      case 3 -> (x, y) -> x.times(y).times(0.3);
      case 4 -> (x, _) -> x.gelu();
      case 5 -> (x, _) -> x.detach();
      case 6 -> (x, y) -> x.minus(y.meanTo(ROW));
      case 7 -> (x, _) -> x.meanTo(Shape.of(48, 1)).broadcastTo(SHAPE);
      case 8 -> (x, _) -> x.permute(1, 0);
      case 9 -> (x, y) -> LinearOps.matmul(x, y).times(0.02);
      case 10 -> (x, _) -> x.reshape(Shape.of(SHAPE.size())).silu().reshape(SHAPE);
      default -> (x, y) -> Node.concat(1, List.of(x.slice(1, 5, 20), y.slice(1, 0, 28)));
    };
  }
}

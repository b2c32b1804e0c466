package rectiflow.core.backend;

import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import rectiflow.core.autodiff.Gradients;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** A small graph of inputs, on which a backend's values and gradients are checked. */
record OpCase(String name, List<Shape> shapes, Function<List<Node>, Node> build) {
  /**
   * The graph with a fixed random weighting of its result, which gives a scalar to differentiate.
   */
  record Instance(List<Node> inputs, Node result, Tensor weighting, List<Node> gradients) {
    List<Node> outputs() {
      return Stream.concat(Stream.of(result), gradients.stream()).toList();
    }

    Program compile(Session session) {
      return session.compile(new Graph(outputs(), List.of()));
    }

    void run(Program program, List<Tensor> values) {
      for (int i = 0; i < inputs.size(); i++) {
        program.write(inputs.get(i), values.get(i).toArray());
      }
      program.run();
    }
  }

  Instance instantiate() {
    List<Node> inputs = shapes.stream().map(Node::input).toList();
    Node result = build.apply(inputs);
    Tensor weighting = sampleNormal(result.shape(), -1);
    Node scalar = result.times(Node.constant(weighting)).sumTo(Shape.SCALAR);
    return new Instance(inputs, result, weighting, Gradients.of(scalar, inputs));
  }

  List<Tensor> sampleInputs(long seed) {
    return IntStream.range(0, shapes.size())
        .mapToObj(i -> sampleNormal(shapes.get(i), seed * 100 + i))
        .toList();
  }

  static Tensor sampleNormal(Shape shape, long seed) {
    return Tensor.generate(shape, RandomStream.of(seed, "test")::normal);
  }

  @Override
  public String toString() {
    return name + " " + shapes;
  }
}

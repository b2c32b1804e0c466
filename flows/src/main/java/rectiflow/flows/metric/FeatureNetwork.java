package rectiflow.flows.metric;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.DoubleConsumer;
import java.util.stream.IntStream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.autodiff.Gradients;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;
import rectiflow.nn.layer.Layers;
import rectiflow.nn.layer.ParameterSet;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.optim.Adam;
import rectiflow.nn.optim.GradientClipping;
import rectiflow.nn.optim.Optimizer;
import rectiflow.nn.optim.Schedule;
import rectiflow.nn.weights.Weights;

/**
 * A feature extractor that is trained on real images: a classifier if they have classes, and
 * otherwise an autoencoder. Feature distances are comparable only within one network.
 *
 * @param architecture its structure
 * @param shape one image
 * @param classes the number of classes, or 0 for an autoencoder
 * @param weights the result of {@link #train}
 */
public record FeatureNetwork(
    FeatureArchitecture architecture, Shape shape, int classes, Weights weights) {
  private static final int BATCH_SIZE = 64;
  private static final int EPOCH_COUNT = 12;
  private static final int MIN_STEPS = 60;
  private static final int MAX_STEPS = 3_000;
  private static final double LEARNING_RATE = 3e-3;
  private static final Adam OPTIMIZER = new Adam(0.9, 0.99, 0.05);

  /**
   * The network's output for a set of images.
   *
   * @param features images x features
   * @param labels each image's predicted class; empty without classes
   */
  public record Output(Tensor features, List<Integer> labels) {}

  /** The forward graph. Its head outputs class logits, or the reconstruction without classes. */
  private record ForwardGraph(ParameterSet parameters, Node images, Node features, Node head) {
    static ForwardGraph of(FeatureArchitecture architecture, Shape shape, int classes) {
      if (shape.rank() != 3) {
        throw new InvalidInputException("a feature network takes images, but got %s", shape);
      }
      ParameterSet parameters = new ParameterSet();
      Scope scope = Scope.inference(parameters);
      Node images = Node.input(shape.batch(BATCH_SIZE));
      Node features = architecture.buildFeatures(scope, images);
      int outputs = classes == 0 ? shape.size() : classes;
      return new ForwardGraph(
          parameters,
          images,
          features,
          Layers.STANDARD.linear(scope.in("head"), features, outputs));
    }
  }

  /** Checks the weights against the architecture. */
  public FeatureNetwork {
    ForwardGraph.of(architecture, shape, classes).parameters.check(weights);
  }

  /** The classifier's class count for {@code data}, or 0 if it has fewer than 2 classes. */
  public static int countClasses(Dataset data) {
    return data.classes() < 2 ? 0 : data.classes();
  }

  /**
   * Trains a network, always from the same seed.
   *
   * @param progress receives the completed fraction of the training
   */
  public static FeatureNetwork train(
      FeatureArchitecture architecture, Dataset data, Backend backend, DoubleConsumer progress) {
    int classes = countClasses(data);
    ForwardGraph graph = ForwardGraph.of(architecture, data.shape(), classes);
    Node labels = Node.input(Shape.of(BATCH_SIZE, 1));
    Node learningRate = Node.input(Shape.SCALAR);
    List<Node> variables = graph.parameters.getTrainableVariables();
    Node loss =
        classes == 0 ? buildReconstructionLoss(graph) : buildCrossEntropySurrogate(graph, labels);
    Optimizer.Updates optimizer =
        OPTIMIZER.step(
            variables, GradientClipping.clipByNorm(Gradients.of(loss, variables), 1), learningRate);
    int steps = Math.clamp((long) EPOCH_COUNT * data.size() / BATCH_SIZE, MIN_STEPS, MAX_STEPS);
    RandomStream order = RandomStream.of(0, "feature order");
    try (Session session = backend.newFullPrecisionSession()) {
      Program program = session.compile(new Graph(List.of(), optimizer.all()));
      graph.parameters.load(graph.parameters.initialize(0), session);
      for (int step = 0; step < steps; step++) {
        long first = (long) step * BATCH_SIZE;
        Dataset batch = data.select(BATCH_SIZE, i -> order.shuffled(first + i, data.size()));
        program.write(graph.images, batch.stackFirst(BATCH_SIZE).toArray());
        if (classes > 0) {
          program.write(labels, Tensor.generate(labels.shape(), batch::label).toArray());
        }
        double factor = Schedule.trapezoid().factor(step, (double) step / steps);
        program.write(learningRate, new float[] {(float) (LEARNING_RATE * factor)});
        program.run();
        progress.accept((step + 1.0) / steps);
      }
      return new FeatureNetwork(
          architecture, data.shape(), classes, graph.parameters.read(session::read));
    }
  }

  private static Node buildReconstructionLoss(ForwardGraph graph) {
    return graph.head.minus(graph.images.reshape(graph.head.shape())).square().meanTo(Shape.SCALAR);
  }

  /** A surrogate loss with the gradient of cross-entropy, since there is no logarithm op. */
  private static Node buildCrossEntropySurrogate(ForwardGraph graph, Node labels) {
    Node exponentials = graph.head.minus(graph.head.maxTo(labels.shape())).exp();
    Node logitGradient =
        exponentials
            .over(exponentials.sumTo(labels.shape()))
            .minus(Layers.oneHot(labels, graph.head.shape().dim(1)));
    return logitGradient.detach().times(graph.head).sumTo(Shape.SCALAR).times(1.0 / BATCH_SIZE);
  }

  /** Extracts the features of images with pixels in [0, 1]. */
  public Output extractFeatures(Dataset images, Backend backend) {
    if (!images.shape().equals(shape)) {
      throw new InvalidInputException(
          "the feature network takes images of %s, but got %s", shape, images.shape());
    }
    ForwardGraph graph = ForwardGraph.of(architecture, shape, classes);
    int count = images.size();
    int size = graph.features.shape().dim(1);
    float[] features = new float[count * size];
    List<Integer> labels = new ArrayList<>();
    try (Session session = backend.newFullPrecisionSession()) {
      Program program = session.compile(Graph.of(graph.features, graph.head));
      graph.parameters.load(weights, session);
      for (int next = 0; next < count; next += BATCH_SIZE) {
        int first = next;
        int validCount = Math.min(BATCH_SIZE, count - first);
        Dataset batch = images.select(BATCH_SIZE, i -> Math.min(first + i, count - 1));
        program.write(graph.images, batch.stackFirst(BATCH_SIZE).toArray());
        program.run();
        program.read(graph.features).copyTo(0, features, first * size, validCount * size);
        if (classes > 0) {
          Tensor logits = program.read(graph.head);
          IntStream.range(0, validCount).forEach(row -> labels.add(findArgmax(logits, row)));
        }
      }
    }
    return new Output(Tensor.of(Shape.of(count, size), features), List.copyOf(labels));
  }

  private int findArgmax(Tensor logits, int row) {
    return IntStream.range(0, classes)
        .boxed()
        .max(Comparator.comparingDouble(label -> logits.get(row * classes + label)))
        .orElseThrow();
  }
}

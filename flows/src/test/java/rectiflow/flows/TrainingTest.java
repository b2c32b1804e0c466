package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.api.parallel.Resources;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.graph.Node;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.model.Formulation;
import rectiflow.nn.layer.BatchNorm;
import rectiflow.nn.layer.Parameter;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.model.ClassicUNet;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;
import rectiflow.nn.optim.Schedule;
import rectiflow.nn.weights.Weights;

class TrainingTest {
  private static final Shape IMAGE = Shape.of(1, 8, 8);
  private static final Dataset IMAGES =
      Dataset.of(
          Tensor.generate(IMAGE.batch(24), RandomStream.of(0, "images")::uniform),
          IntStream.range(0, 24).map(i -> i % 3).toArray());

  private final Backend backend = Backends.open("cpu", 2);

  @AfterEach
  void close() {
    backend.close();
  }

  @Test
  void learnsClassConditionalGaussians() {
    RandomStream random = RandomStream.of(0, "data");
    Tensor points =
        Tensor.generate(
            Shape.of(4000, 1),
            i -> i % 2 == 0 ? -2 + 0.5 * random.normal(i) : 3 + random.normal(i));
    Dataset data = Dataset.of(points, IntStream.range(0, 4000).map(i -> i % 2).toArray());
    Flow flow =
        Flow.training(new Mlp(Shape.of(1), 2, 32))
            .batch(256)
            .learningRate(0.01)
            .fit(data, Budget.steps(1500), backend);
    MomentAssertions.assertClose(
        flow.sampler().seed(0).label(0).batch(2000).draw(2000), -2, 0.5, 0.1);
    MomentAssertions.assertClose(flow.sampler().seed(0).label(1).batch(2000).draw(2000), 3, 1, 0.1);
    // Without a class it gives the mixture.
    MomentAssertions.assertClose(
        flow.sampler().seed(0).guidance(0).batch(8000).draw(8000),
        0.5,
        Math.sqrt(6.25 + 0.625),
        0.1);
  }

  @Test
  void optimalVelocityLossMatchesClosedForm() {
    // Between two standard normals, E[x1 - x0 | x] = (2t - 1) x / (t^2 + (1 - t)^2), and the loss
    // is pi / 2.
    Network best =
        new LambdaNetwork(
            Shape.of(4),
            0,
            (x, t, _) -> x.times(t.times(2).plus(-1)).over(t.square().plus(t.plus(-1).square())));
    RandomStream random = RandomStream.of(0, "data");
    Dataset data = Dataset.of(Tensor.generate(Shape.of(20_011, 4), i -> 5 + 3 * random.normal(i)));
    Flow flow =
        new Flow(
            best,
            best.parameters().initialize(0),
            Formulation.createRectified(Normalizer.of(new double[] {5}, new double[] {3})),
            backend);
    assertThat(flow.testLoss(data, Integer.MAX_VALUE, 1)).isCloseTo(Math.PI / 2, within(0.03));
  }

  @Test
  void trainingIsDeterministicRegardlessOfSnapshots() {
    Weights expectedWeights = createUNetTraining().fit(IMAGES, Budget.steps(6), backend).weights();
    try (Trainer trainer = createUNetTraining().start(IMAGES, Budget.steps(6), backend)) {
      while (!trainer.isFinished()) {
        trainer.snapshot();
        trainer.step();
      }
      assertThat(trainer.snapshot().weights()).isEqualTo(expectedWeights);
    }
    assertThat(createUNetTraining().seed(1).fit(IMAGES, Budget.steps(6), backend).weights())
        .isNotEqualTo(expectedWeights);
  }

  @Test
  void batchNormStatisticsMatchEmaWeights() {
    Network network =
        new Network() {
          @Override
          public Shape shape() {
            return Shape.of(1);
          }

          @Override
          public int classes() {
            return 0;
          }

          @Override
          public Node velocity(Scope scope, Node x, Node time, Node label) {
            Node level = scope.parameter("level", Shape.of(1), Parameter.Initializer.constant(7));
            return BatchNorm.apply(scope.in("norm"), level.broadcastTo(x.shape())).plus(level);
          }
        };
    Weights weights =
        Flow.training(network)
            .learningRate(0.05)
            .schedule(Schedule.constant())
            .fit(Dataset.of(Tensor.filled(Shape.of(1, 1), 0)), Budget.steps(30), backend)
            .weights();
    assertThat(weights.get("level").get(0)).isLessThan(6.5f);
    assertThat(weights.get("norm.running_mean").get(0))
        .isCloseTo(weights.get("level").get(0), within(1e-5f));
  }

  @Test
  void zeroStepsPreserveInitialWeights() {
    Weights trained = createUNetTraining().fit(IMAGES, Budget.steps(2), backend).weights();
    assertThat(
            createUNetTraining()
                .initialWeights(trained)
                .fit(IMAGES, Budget.steps(0), backend)
                .weights())
        .isEqualTo(trained);
  }

  @Test
  void trainingStopsAtBudget() {
    assertThat(Budget.epochs(1).computeProgress(468, 60_000 / 128.0, 0)).isLessThan(1);
    assertThat(Budget.epochs(1).computeProgress(469, 60_000 / 128.0, 0)).isEqualTo(1);
    assertThat(Budget.epochs(0.1).computeProgress(3, 30, 0)).isEqualTo(1);
    assertThat(Budget.minutes(2).computeProgress(0, 1, 30)).isEqualTo(0.25);
  }

  @Test
  void divergenceIsReported() {
    assertThatThrownBy(
            () -> createUNetTraining().learningRate(1e30).fit(IMAGES, Budget.steps(20), backend))
        .isInstanceOf(ArithmeticException.class)
        .hasMessageContaining("learning rate");
  }

  @Test
  @ResourceLock(Resources.GLOBAL) // It finds threads by name.
  void compiledStepDoesNotAllocate() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    // With one thread, all the work is that of this thread and the prefetch thread.
    try (Backend alone = Backends.open("cpu", 1);
        Trainer trainer =
            createUNetTraining()
                .coupling(Coupling.optimalTransport())
                .start(IMAGES, Budget.steps(20_000), alone)) {
      trainer.step();
      long reader =
          Thread.getAllStackTraces().keySet().stream()
              .filter(thread -> thread.getName().equals("rectiflow-data"))
              .findAny()
              .orElseThrow()
              .threadId();
      long allocated = -1;
      while (allocated != 0 && !trainer.isFinished()) {
        long readerBefore = threads.getThreadAllocatedBytes(reader);
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int i = 0; i < 100; i++) {
          trainer.step();
        }
        allocated = threads.getCurrentThreadAllocatedBytes() - before;
        allocated += threads.getThreadAllocatedBytes(reader) - readerBefore;
      }
      assertThat(allocated).isZero();
    }
  }

  private static Training createUNetTraining() {
    return Flow.training(new ClassicUNet(IMAGE, 3, 16)).batch(5);
  }
}

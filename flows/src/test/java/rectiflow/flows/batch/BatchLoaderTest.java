package rectiflow.flows.batch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.data.Source;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.objective.Batch;
import rectiflow.flows.objective.Times;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.Prediction;
import rectiflow.nn.layer.ParameterSet;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;

class BatchLoaderTest {
  private static final int SIZE = 10_000;
  private static final Network NETWORK = new Mlp(Shape.of(1), 4, 1);
  private static final Dataset NUMBERED =
      Dataset.of(
          Tensor.generate(Shape.of(SIZE, 1), i -> i),
          IntStream.range(0, SIZE).map(i -> i % 4).toArray());

  private record SampledBatch(
      Tensor position, Tensor data, Tensor time, Tensor label, Tensor weight, Tensor keys) {}

  @Test
  void labelsMatchExamplesWithTenPercentDropout() {
    SampledBatch sampled = draw(Times.uniform(), SIZE, 0);
    assertThat(IntStream.range(0, SIZE))
        .allMatch(
            i -> sampled.label.get(i) == 4 || sampled.label.get(i) == sampled.data.get(i) % 4);
    assertThat(computeFraction(sampled.label, label -> label == 4)).isCloseTo(0.1, within(0.01));
    assertThat(sampled.weight)
        .isEqualTo(Tensor.generate(sampled.time.shape(), i -> 2 * sampled.time.get(i)));
  }

  @Test
  void dropoutKeysAreUniformAndUnrelatedToDroppedLabels() {
    SampledBatch sampled = draw(Times.uniform(), SIZE, 0);
    assertThat(computeFraction(sampled.keys, key -> key < 0.3)).isCloseTo(0.3, within(0.015));
    assertThat(
            IntStream.range(0, SIZE)
                .filter(i -> sampled.label.get(i) == 4)
                .mapToDouble(sampled.keys::get)
                .average()
                .orElseThrow())
        .isCloseTo(0.5, within(0.03));
  }

  @Test
  void examplesAreIndependentOfBatchSize() {
    SampledBatch fullBatch = draw(Times.uniform(), 60, 0);
    UnaryOperator<Tensor> second = tensor -> tensor.slice(0, 30, 30);
    assertThat(draw(Times.uniform(), 30, 1))
        .isEqualTo(
            new SampledBatch(
                second.apply(fullBatch.position),
                second.apply(fullBatch.data),
                second.apply(fullBatch.time),
                second.apply(fullBatch.label),
                second.apply(fullBatch.weight),
                second.apply(fullBatch.keys)));
  }

  @Test
  void timesFollowTheirDistributions() {
    assertThat(computeFraction(draw(Times.uniform(), SIZE, 0).time, t -> t < 0.3))
        .isCloseTo(0.3, within(0.015));
    assertThat(computeFraction(draw(Times.logitNormal(), SIZE, 0).time, t -> t < 1 / (1 + Math.E)))
        .isCloseTo(0.1587, within(0.015));
    assertThat(computeFraction(draw(Times.uShaped(), SIZE, 0).time, t -> t < 0.25))
        .isCloseTo(0.5 - Math.sinh(1) / (2 * Math.sinh(2)), within(0.015));
    Tensor early = draw(Times.early(), SIZE, 0).time;
    double median = 1 / (1 + Math.exp(0.7));
    assertThat(computeFraction(early, t -> t < median))
        .isCloseTo(0.9 / 2 + 0.1 * median, within(0.015));
    assertThat(computeFraction(early, t -> t > 0.9))
        .isCloseTo(0.9 * 0.0019 + 0.1 * 0.1, within(0.004));
    Tensor discrete = draw(Times.discrete(4), SIZE, 0).time;
    assertThat(discrete.toArray()).containsOnly(0, 0.25f, 0.5f, 0.75f);
    assertThat(computeFraction(discrete, t -> t == 0.75f)).isCloseTo(0.25, within(0.015));
  }

  @Test
  void flipsHalfOfImagesAndBothSidesOfPair() {
    Dataset one = Dataset.of(Tensor.generate(Shape.of(1, 2, 1, 3), i -> i));
    Formulation paired =
        new Formulation(
            FlowPath.linear(),
            Prediction.VELOCITY,
            Coupling.paired(),
            Source.of(one),
            Normalizer.IDENTITY,
            true);
    PairSampler pairs =
        new PairSampler(
            new Mlp(one.shape(), 0, 1),
            one,
            paired,
            new BatchConfig(8, 8, 8, true, Times.uniform(), 0, 0));
    FlowPath.Point point = new FlowPath.Point(6);
    int mirrored = 0;
    for (int position = 0; position < 2000; position++) {
      pairs.read(position, point);
      assertThat(point.data)
          .isIn(new float[] {0, 1, 2, 3, 4, 5}, new float[] {2, 1, 0, 5, 4, 3})
          .isEqualTo(point.source);
      mirrored += point.data[0] == 2 ? 1 : 0;
    }
    assertThat(mirrored).isBetween(920, 1080);
  }

  private static double computeFraction(Tensor values, Predicate<Float> condition) {
    return IntStream.range(0, SIZE).filter(i -> condition.test(values.get(i))).count()
        / (double) SIZE;
  }

  private static SampledBatch draw(Times times, int size, int number) {
    Batch batch = Batch.createInputs(NETWORK, size, Scope.training(new ParameterSet()));
    Formulation formulation =
        new Formulation(
            FlowPath.linear(),
            Prediction.DATA,
            Coupling.optimalTransport(),
            Source.gaussian(),
            Normalizer.IDENTITY,
            true);
    try (Backend backend = Backends.open("reference", 1);
        Session session = backend.newSession()) {
      Program program =
          session.compile(
              Graph.of(
                  batch.position(),
                  batch.target(),
                  batch.time(),
                  batch.condition().label(),
                  batch.weight(),
                  batch.dropoutSeeds()));
      BatchLoader feed =
          new BatchLoader(
              NETWORK,
              formulation,
              NUMBERED,
              new BatchConfig(size, size, 50, false, times, 0.1, 0),
              t -> 2 * t / Prediction.DATA.computeLossWeight(FlowPath.linear(), t),
              batch,
              new Shard(0, size, size));
      feed.fill(number, feed.allocateMicroBatch()).writeTo(program);
      program.run();
      return new SampledBatch(
          program.read(batch.position()),
          program.read(batch.target()),
          program.read(batch.time()),
          program.read(batch.condition().label()),
          program.read(batch.weight()),
          program.read(batch.dropoutSeeds()));
    }
  }
}

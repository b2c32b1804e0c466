package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.core.MemoryLimitException;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.train.MemoryEstimator;
import rectiflow.nn.model.ClassicUNet;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.UNet;
import rectiflow.nn.optim.Schedule;
import rectiflow.nn.weights.Safetensors;
import rectiflow.nn.weights.Weights;

class TrainerTest {
  private static final Shape IMAGE = Shape.of(2, 4, 4);
  private static final Tensor PIXELS =
      Tensor.generate(IMAGE.batch(24), RandomStream.of(0, "images")::uniform);
  private static final Dataset IMAGES =
      Dataset.of(PIXELS, IntStream.range(0, 24).map(i -> i % 3).toArray());

  private final Backend backend = Backends.open("cpu", 1);

  @AfterEach
  void close() {
    backend.close();
  }

  @ParameterizedTest
  @ValueSource(ints = {7, 3})
  void restoredTrainerEndsWithBitwiseIdenticalWeights(int microBatch, @TempDir Path directory)
      throws IOException {
    Training training =
        Flow.training(new ClassicUNet(IMAGE, 3, 4))
            .batch(7)
            .microBatch(microBatch)
            .flip(true)
            .coupling(Coupling.optimalTransport())
            .couplingBatch(10);
    Path file = directory.resolve("state");
    Weights expectedWeights;
    try (Trainer trainer = training.start(IMAGES, Budget.steps(9), backend);
        OutputStream out = Files.newOutputStream(file)) {
      IntStream.range(0, 4).forEach(_ -> trainer.step());
      Safetensors.write(trainer.state(), out);
      expectedWeights = trainToCompletion(trainer);
    }
    try (Trainer trainer = training.start(IMAGES, Budget.steps(9), backend)) {
      trainer.step();
      trainer.restore(Safetensors.read(file));
      assertThat(trainer.steps()).isEqualTo(4);
      assertThat(trainToCompletion(trainer)).isEqualTo(expectedWeights);
    }
  }

  @Test
  void stateIsKeyedByParameterAndCountsBeyondFloatPrecision() {
    try (Trainer trainer =
        createMlpTraining().emaDecay(0).start(IMAGES, Budget.steps(Long.MAX_VALUE), backend)) {
      trainer.step();
      Weights model = trainer.snapshot().weights();
      Weights state = trainer.state();
      model
          .tensors()
          .forEach((name, tensor) -> {
            assertThat(state.get("weights." + name)).isEqualTo(tensor);
            assertThat(state.get("adam.second." + name).shape()).isEqualTo(tensor.shape());
          });
      trainer.restore(state.withMetadata(Map.of("steps", "1099511627776", "seconds", "100")));
      trainer.step();
      assertThat(trainer.state().metadata()).containsEntry("steps", "1099511627777");
      assertThat(trainer.seconds()).isBetween(100.0, 160.0);
      assertThatThrownBy(() -> trainer.restore(model))
          .hasMessageContaining("not a trainer's state");
      try (Trainer wider =
          Flow.training(new Mlp(IMAGE, 3, 9)).start(IMAGES, Budget.steps(1), backend)) {
        assertThatThrownBy(() -> wider.restore(state)).hasMessageContaining("does not match");
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4, 5, 10})
  void microBatchesMatchFullBatch(int microBatch) {
    try (Trainer fullBatch = createMlpTraining().start(IMAGES, Budget.steps(5), backend);
        Trainer microBatched =
            createMlpTraining().microBatch(microBatch).start(IMAGES, Budget.steps(5), backend)) {
      while (!fullBatch.isFinished()) {
        assertThat(microBatched.step()).isCloseTo(fullBatch.step(), within(1e-5f));
      }
      Weights state = microBatched.state();
      fullBatch
          .state()
          .tensors()
          .forEach((name, tensor) ->
              assertThat(state.get(name).toArray())
                  .as(name)
                  .containsExactly(tensor.toArray(), within(1e-5f)));
    }
  }

  @Test
  void microBatchLossMatchesFullBatchForUNetWithDropout() {
    Training training =
        Flow.training(new UNet(IMAGE, 3, 8, new UNet.Config(List.of(1), 1, List.of(), 0.5)))
            .batch(5)
            .schedule(Schedule.constant())
            .learningRate(0.01);
    try (Trainer fullBatch = training.start(IMAGES, Budget.steps(6), backend);
        Trainer microBatched = training.microBatch(2).start(IMAGES, Budget.steps(6), backend)) {
      while (!fullBatch.isFinished()) {
        assertThat(microBatched.step()).isCloseTo(fullBatch.step(), within(2e-5f));
      }
    }
  }

  @Test
  void prefetchFailurePropagatesToConsumingStep() throws InterruptedException {
    CountDownLatch broken = new CountDownLatch(1);
    AtomicInteger reads = new AtomicInteger();
    Dataset failing =
        new Dataset() {
          @Override
          public int size() {
            return IMAGES.size();
          }

          @Override
          public Shape shape() {
            return IMAGE;
          }

          @Override
          public int classes() {
            return 3;
          }

          @Override
          public int label(int index) {
            return IMAGES.label(index);
          }

          @Override
          public void read(int index, float[] values, int offset) {
            if (reads.incrementAndGet() > 3 * 11) {
              broken.countDown();
              throw new IllegalStateException("the disk is gone");
            }
            IMAGES.read(index, values, offset);
          }
        };
    try (Trainer trainer =
        createMlpTraining()
            .coupling(Coupling.independent())
            .start(failing, Budget.steps(9), backend)) {
      trainer.step();
      assertThat(broken.await(30, TimeUnit.SECONDS)).isTrue();
      trainer.step();
      trainer.step();
      assertThatThrownBy(trainer::step).hasMessage("the disk is gone");
    }
  }

  @Test
  void oversizedBatchIsRejectedWithMicroBatchHint() {
    Training huge = Flow.training(new Mlp(IMAGE, 3, 8)).batch(1 << 30);

    assertThatThrownBy(() -> huge.start(IMAGES, Budget.steps(1), backend))
        .isInstanceOf(MemoryLimitException.class)
        .hasMessageContaining("with a micro-batch of");
    assertThat(
            MemoryEstimator.findMaxMicroBatchSize(
                huge.microBatch(64).resolve(IMAGES, backend), backend))
        .hasValue(64);
  }

  private static Training createMlpTraining() {
    return Flow.training(new Mlp(IMAGE, 3, 8))
        .batch(11)
        .clip(0.1)
        .coupling(Coupling.optimalTransport());
  }

  private static Weights trainToCompletion(Trainer trainer) {
    while (!trainer.isFinished()) {
      trainer.step();
    }
    return trainer.snapshot().weights();
  }
}

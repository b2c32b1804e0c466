package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.Backends;
import rectiflow.core.backend.ProfileEntry;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;
import rectiflow.nn.model.ClassicUNet;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;
import rectiflow.nn.model.UNet;
import rectiflow.nn.optim.Adam;
import rectiflow.nn.optim.Muon;

/** The launches and memory traffic of a training step on a GPU, counted without running it. */
class DeviceCostTest {
  private static final Shape MNIST = Shape.of(1, 28, 28);

  @Test
  void classicTakesAtMost250Launches() {
    assertThat(countLaunches(profileStep(new ClassicUNet(MNIST, 10, 64), true)))
        .isBetween(50L, 250L);
  }

  @Test
  void unetTakesAtMost350LaunchesOfWhichMuonAddsAtMost30() {
    Network network = new UNet(MNIST, 10, 32, UNet.Config.DEFAULT);
    long withAdam = countLaunches(profileStep(network, false));
    assertThat(withAdam).isGreaterThan(50);
    assertThat(countLaunches(profileStep(network, true)))
        .isLessThanOrEqualTo(Math.min(350, withAdam + 30));
  }

  @Test
  void largeUNetMovesAtMost25GigabytesOutsideGemms() {
    Network network =
        new UNet(
            Shape.of(3, 32, 32), 10, 128, new UNet.Config(List.of(1, 2, 2, 2), 2, List.of(1), 0));
    assertThat(
            profileStep(network, true).stream()
                .filter(row -> row.flops() == 0)
                .mapToDouble(ProfileEntry::bytes)
                .sum())
        .isBetween(5e9, 25e9);
  }

  @Test
  void defaultBatchSizeIsLargerOnGpu() {
    Network network = new Mlp(MNIST, 0, 8);
    Dataset data = Dataset.of(Tensor.filled(MNIST.batch(2), 0));
    try (Backend gpu = Backends.open("dry-run", 1);
        Backend cpu = Backends.open("cpu", 1);
        Trainer onGpu = Flow.training(network).start(data, Budget.steps(1), gpu);
        Trainer onCpu = Flow.training(network).start(data, Budget.steps(1), cpu)) {
      assertThat(List.of(onGpu.getMicroBatchSize(), onCpu.getMicroBatchSize()))
          .containsExactly(128, 32);
    }
  }

  private static long countLaunches(List<ProfileEntry> profile) {
    return profile.stream().mapToLong(ProfileEntry::runCount).sum();
  }

  /** With clipping and the EMA, and either Muon or Adam. */
  private static List<ProfileEntry> profileStep(Network network, boolean usesMuon) {
    Dataset data = Dataset.of(Tensor.filled(network.shape().batch(2), 0), new int[] {0, 9});
    Adam adam = new Adam(0.9, 0.99, 0);
    try (Backend backend = Backends.open("dry-run", BackendOptions.defaults().withProfiling());
        Trainer trainer =
            Flow.training(network)
                .batch(128)
                .optimizer(usesMuon ? new Muon(adam) : adam)
                .start(data, Budget.steps(1), backend)) {
      trainer.step();
      return backend.profile().orElseThrow();
    }
  }
}

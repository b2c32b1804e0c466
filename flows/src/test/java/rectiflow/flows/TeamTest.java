package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.objective.Consistency;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.ClassicUNet;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.UNet;
import rectiflow.nn.weights.Weights;

/** Data-parallel training and sampling, with one thread for each rank. */
class TeamTest {
  private static final Shape IMAGE = Shape.of(2, 4, 4);
  private static final Mlp MLP = new Mlp(IMAGE, 3, 8);
  private static final Dataset IMAGES =
      Dataset.of(
          Tensor.generate(IMAGE.batch(24), RandomStream.of(0, "images")::uniform),
          IntStream.range(0, 24).map(i -> i % 3).toArray());

  private record TrainingResult(List<Float> losses, Weights weights) {}

  static Stream<Supplier<Training>> trainings() {
    UNet.Config withDropout = new UNet.Config(List.of(1), 1, List.of(), 0.5);
    return Stream.of(
        () -> Flow.training(MLP).batch(11).clip(0.1),
        () -> Flow.training(MLP).batch(11).microBatch(3).coupling(Coupling.optimalTransport()),
        () -> Flow.training(MLP).batch(5).objective(new Consistency(2)),
        () -> Flow.training(new UNet(IMAGE, 3, 12, withDropout)).batch(7).flip(true));
  }

  @ParameterizedTest
  @MethodSource("trainings")
  void unevenShardsMatchSingleProcessOverTwentySteps(Supplier<Training> training) {
    TrainingResult alone = train(1, training).getFirst();
    for (int size : new int[] {2, 3}) {
      List<TrainingResult> team = train(size, training);
      assertThat(team).containsOnly(team.getFirst());
      assertSameLosses(team.getFirst(), alone);
    }
  }

  @Test
  void batchNormTreatsShardAsMicroBatch() {
    Supplier<Training> classic = () -> Flow.training(new ClassicUNet(IMAGE, 3, 4)).batch(8);
    assertSameLosses(
        train(2, classic).getFirst(), train(1, () -> classic.get().microBatch(4)).getFirst());
  }

  @Test
  void timeBudgetStopsAllRanksAtSameStepDespiteClockSkew() {
    List<Long> steps =
        runOnRanks(
            3,
            (team, backend) -> {
              LockSupport.parkNanos(team.rank() * 50_000_000L);
              try (Trainer trainer =
                  Flow.training(MLP).team(team).start(IMAGES, Budget.minutes(0.005), backend)) {
                while (!trainer.isFinished()) {
                  trainer.step();
                }
                return trainer.steps();
              }
            });
    assertThat(steps).containsOnly(steps.getFirst()).doesNotContain(0L);
  }

  @Test
  void rejectsBatchSmallerThanProcessCount() {
    assertThatThrownBy(() -> train(3, () -> Flow.training(MLP).batch(2)))
        .hasMessageContaining("each of the 3 processes, but got 2");
  }

  @Test
  void allRanksGetSingleProcessSamplesWithEmptyShards() {
    for (int count : new int[] {2, 11}) {
      BiFunction<Team, Backend, Solution> sample =
          (team, backend) -> {
            Sampler sampler =
                Flow.of(MLP, backend).sampler().seed(0).solver(Solver.sde(4)).batch(3).team(team);
            return sampler.trajectory(sampler.startPoints(count), 2);
          };
      assertThat(runOnRanks(3, sample)).containsOnly(runOnRanks(1, sample).getFirst());
    }
  }

  @Test
  void ranksAgreeOnAFreshSeed() {
    List<Tensor> starts =
        runOnRanks(3, (team, backend) -> Flow.of(MLP, backend).sampler().team(team).startPoints(2));

    assertThat(starts).containsOnly(starts.getFirst());
  }

  private static void assertSameLosses(TrainingResult actual, TrainingResult expected) {
    assertThat(actual.losses)
        .zipSatisfy(
            expected.losses, (one, other) -> assertThat(one).isCloseTo(other, within(5e-5f)));
  }

  private static List<TrainingResult> train(int size, Supplier<Training> training) {
    return runOnRanks(
        size,
        (team, backend) -> {
          try (Trainer trainer =
              training.get().team(team).start(IMAGES, Budget.steps(20), backend)) {
            List<Float> losses = new ArrayList<>();
            while (!trainer.isFinished()) {
              losses.add(trainer.step());
            }
            return new TrainingResult(losses, trainer.snapshot().weights());
          }
        });
  }

  private static <T> List<T> runOnRanks(int size, BiFunction<Team, Backend, T> task) {
    Phaser barrier = new Phaser(size);
    List<float[]> contributions =
        new ArrayList<>(Stream.generate(() -> new float[0]).limit(size).toList());
    List<CompletableFuture<T>> results = new ArrayList<>();
    for (int rank = 0; rank < size; rank++) {
      Team team = new ThreadTeam(size, rank, barrier, contributions);
      Supplier<T> member =
          () -> {
            try (Backend backend = Backends.open("cpu", 1)) {
              return task.apply(team, backend);
            } finally {
              barrier.arriveAndDeregister();
            }
          };
      results.add(CompletableFuture.supplyAsync(member, runnable -> new Thread(runnable).start()));
    }
    return results.stream().map(CompletableFuture::join).toList();
  }

  private record ThreadTeam(int size, int rank, Phaser barrier, List<float[]> contributions)
      implements Team {
    @Override
    public void sum(float[] values) {
      contributions.set(rank, values.clone());
      barrier.arriveAndAwaitAdvance();
      for (int i = 0; i < values.length; i++) {
        values[i] = 0;
        for (float[] contribution : contributions) {
          values[i] += contribution[i];
        }
      }
      barrier.arriveAndAwaitAdvance();
    }
  }
}

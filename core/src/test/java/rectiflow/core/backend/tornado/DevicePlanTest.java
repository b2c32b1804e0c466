package rectiflow.core.backend.tornado;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import rectiflow.core.MemoryLimitException;
import rectiflow.core.autodiff.Gradients;
import rectiflow.core.backend.Precision;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.KernelSpec;
import rectiflow.core.graph.LinearOps;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.SelfAttention;
import rectiflow.core.tensor.Shape;

/** The launches and the memory that graphs take on a GPU. */
class DevicePlanTest {
  private static DevicePlan plan(Graph graph) {
    return DevicePlan.create(graph, Precision.TF32, EmulatedDevice.GPU);
  }

  @Test
  void independentUpdatesOfOneShapeShareOneLaunchAndOneBody() {
    List<Graph.Update> updates =
        Stream.generate(() -> Node.variable(Shape.of(37)))
            .limit(200)
            .map(variable -> new Graph.Update(variable, variable.plus(1)))
            .toList();
    List<List<TaskCode>> launches = plan(new Graph(List.of(), updates)).launches();
    assertThat(launches).hasSize(1);
    assertThat(launches.getFirst().stream().map(TaskCode::body).distinct()).hasSize(1);
  }

  @Test
  void longSumsAndWeightGradientsAreSplitAmongManyBlocks() {
    Node images = Node.variable(Shape.of(128, 28, 28, 64));
    KernelSpec same = new KernelSpec(3, 1, 1);
    Node gradient =
        LinearOps.of(
            new Convolution(images.shape(), 64, same, same),
            Convolution.Operand.WEIGHT,
            List.of(images, images));
    for (Node result : List.of(images.sumTo(Shape.SCALAR), images.sumTo(Shape.of(64)), gradient)) {
      assertThat(plan(Graph.of(result)).launches().getFirst().getFirst().body().blockCount())
          .isGreaterThanOrEqualTo(EmulatedDevice.GPU.multiprocessorCount() - 8);
    }
  }

  @Test
  void biasResidualAndActivationRunInTheEpilogue() {
    Node x = Node.variable(Shape.of(4096, 256));
    Node output =
        LinearOps.matmul(x, Node.variable(Shape.of(256, 256)))
            .plus(Node.variable(Shape.of(256)))
            .plus(x)
            .gelu();
    DevicePlan plan = plan(Graph.of(output));
    assertThat(plan.launches()).hasSize(1);
    assertThat(plan.arena().countBytes()).isZero();
  }

  @Test
  void softmaxIsOneLaunchWithoutTemporaries() {
    Node x = Node.variable(Shape.of(999, 500));
    Node weights = x.minus(x.maxTo(Shape.of(999, 1))).exp();
    DevicePlan plan = plan(Graph.of(weights.over(weights.sumTo(Shape.of(999, 1)))));
    assertThat(plan.launches()).hasSize(1);
    assertThat(plan.arena().countBytes()).isZero();
  }

  @Test
  void attentionNeedsMemoryLinearInTheTokens() {
    Node qkv = Node.variable(Shape.of(1, 16_384, 3 * 64));
    Node loss = SelfAttention.apply(qkv, 1).square().sumTo(Shape.SCALAR);
    assertThat(plan(new Graph(Gradients.of(loss, List.of(qkv)), List.of())).arena().countBytes())
        .isLessThan((long) Float.BYTES * qkv.shape().size());
  }

  @Test
  void aGraphMayTakeMostOfTheDevicesMemoryButNoMore() {
    IntFunction<Graph> createGraph =
        gigabytes ->
            new Graph(
                List.of(),
                Stream.generate(() -> Node.variable(Shape.of(1 << 28)))
                    .limit(gigabytes)
                    .map(variable -> new Graph.Update(variable, variable.plus(1)))
                    .toList());
    assertThat(
            SegmentLayout.createPersistent(plan(createGraph.apply(75)).state(), EmulatedDevice.GPU)
                .countBytes())
        .isEqualTo(75L << 30);
    assertThatThrownBy(() -> plan(createGraph.apply(81)))
        .isInstanceOf(MemoryLimitException.class)
        .hasMessageContaining("device's memory");
  }
}

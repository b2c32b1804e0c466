package rectiflow.core.backend.tornado;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.Backends;
import rectiflow.core.backend.Precision;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.Convolution.Operand;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.KernelSpec;
import rectiflow.core.graph.LinearOps;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/** The cost model picks large tiles only for products too large to emulate, so these force them. */
class GemmTileTest {
  @Property(tries = 120, seed = "3")
  void everyTileMatchesTheReference(@ForAll long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    boolean prefersHalo = random.nextBoolean();
    Operand part = Operand.values()[random.nextInt(3)];
    KernelSpec kernel =
        prefersHalo
            ? (part == Operand.INPUT && random.nextBoolean()
                ? new KernelSpec(4, 2, 1)
                : new KernelSpec(3, 1, random.nextInt(3)))
            : new KernelSpec(3, random.nextInt(1, 4), 1);
    int channelMultiple = prefersHalo || random.nextBoolean() ? 4 : 1;
    Shape input =
        Shape.of(
            random.nextInt(1, 4),
            random.nextInt(4, 10),
            random.nextInt(4, 10),
            channelMultiple * random.nextInt(1, 44 / channelMultiple));
    Convolution convolution =
        new Convolution(
            input, channelMultiple * random.nextInt(1, 72 / channelMultiple), kernel, kernel);
    Precision precision = Precision.values()[random.nextInt(prefersHalo ? 1 : 0, 3)];
    List<GemmLayout> candidates =
        TileSearch.listCandidates(
                new ImplicitGemm(convolution, part), precision, EmulatedDevice.GPU)
            .stream()
            .filter(layout -> layout.tile().hasHalo() == prefersHalo && layout.countBlocks() <= 24)
            .toList();
    GemmLayout layout = candidates.get(random.nextInt(candidates.size()));

    // Small integers are exact in every precision, so one wrong or missing term cannot hide.
    List<Tensor> operands =
        part.others().stream()
            .map(other -> Tensor.generate(convolution.shape(other), _ -> random.nextInt(-2, 3)))
            .toList();
    float[] expected = multiplyOnReference(convolution, part, operands);
    assertThat(
            multiplyInTiles(
                layout, precision, part == Operand.INPUT ? operands.reversed() : operands))
        .as("%s in %s", layout, precision)
        .containsExactly(expected, within(0.4f));
  }

  private static float[] multiplyOnReference(
      Convolution convolution, Operand part, List<Tensor> operands) {
    Node result = LinearOps.of(convolution, part, operands.stream().map(Node::constant).toList());
    try (Backend backend = Backends.open("reference", 1);
        Session session = backend.newSession()) {
      Program program = session.compile(Graph.of(result));
      program.run();
      return program.read(result).toArray();
    }
  }

  private static float[] multiplyInTiles(
      GemmLayout layout, Precision precision, List<Tensor> operands) {
    Device device = new EmulatedDevice(EmulatedDevice.GPU, true);
    float[] sums = new float[layout.gemm().getResultSize()];
    float[] parts = new float[layout.tile().splitCount() * sums.length];
    List<Buffer> buffers =
        List.of(
            new Buffer(operands.get(0).shape().size()),
            new Buffer(operands.get(1).shape().size()),
            new Buffer(parts.length));
    List<Device.Segment> segments =
        buffers.stream().map(buffer -> device.allocate(buffer.size())).toList();
    IntStream.range(0, 2).forEach(i -> segments.get(i).write(0, operands.get(i).toArray()));
    Task task =
        new GemmTask(
            layout, precision, device.limits(), buffers.get(0), buffers.get(1), buffers.get(2));
    Launch launch =
        Launch.create(
            List.of(TaskCode.generate(task, _ -> true)),
            buffer ->
                new Launch.Address(Device.Binding.FIRST_SEGMENT + buffers.indexOf(buffer), 0));
    device
        .load(new Device.Binding(List.of(launch), 0, 0, segments), BackendOptions.defaults())
        .run();
    segments.get(2).read(0, parts);
    for (int i = 0; i < parts.length; i++) {
      sums[i % sums.length] += parts[i];
    }
    return sums;
  }
}

package rectiflow.core.backend;

import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import rectiflow.core.graph.KernelSpec;
import rectiflow.core.tensor.Shape;

/** Property tests of the most shape-dependent kernels, on random shapes. */
class RandomShapesTest {
  @Property(tries = 150, seed = "1")
  void convolutionsMatchTheReference(@ForAll long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    boolean winograd = random.nextInt(3) == 0;
    int sizeRange = winograd ? 15 : 9;
    KernelSpec vertical = sampleKernelSpec(random, winograd);
    KernelSpec horizontal = sampleKernelSpec(random, winograd);
    int minChannels = winograd ? 16 : 1;
    Shape input =
        Shape.of(
            random.nextInt(1, 5),
            vertical.size() + random.nextInt(sizeRange),
            horizontal.size() + random.nextInt(sizeRange),
            random.nextInt(minChannels, 40));
    OpCase opCase =
        OpCases.createConvolution(
            vertical + " " + horizontal,
            input,
            random.nextInt(minChannels, 70),
            vertical,
            horizontal);
    assertMatchesReference(opCase, random);
  }

  @Property(tries = 150, seed = "2")
  void broadcastsAndSumsMatchTheReference(@ForAll long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    Shape fullShape = Shape.of(random.ints(random.nextInt(1, 5), 1, 20).toArray());
    Supplier<Shape> broadcastShape =
        () ->
            Shape.of(
                Arrays.stream(fullShape.dims())
                    .map(dim -> random.nextBoolean() ? dim : 1)
                    .toArray());
    Shape reducedShape = broadcastShape.get();
    OpCase opCase =
        new OpCase(
            "sum to " + reducedShape,
            List.of(fullShape, broadcastShape.get(), broadcastShape.get()),
            x -> x.get(0).times(x.get(1)).plus(x.get(2)).square().sumTo(reducedShape));
    assertMatchesReference(opCase, random);
  }

  private static void assertMatchesReference(OpCase opCase, SplittableRandom random) {
    OpTest.assertMatchesReference("cpu", random.nextInt(1, 6), opCase);
    OpTest.assertMatchesReference("emulated", 1, opCase);
  }

  private static KernelSpec sampleKernelSpec(SplittableRandom random, boolean winograd) {
    int size = winograd ? 3 : random.nextInt(1, 6);
    return new KernelSpec(size, winograd ? 1 : random.nextInt(1, 4), random.nextInt(size));
  }
}

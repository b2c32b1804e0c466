package rectiflow.core.backend.tornado;

import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.Precision;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.Convolution.Operand;
import rectiflow.core.graph.KernelSpec;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;

/**
 * Times the tiles that {@link TileSearch} chooses among, to calibrate {@link GemmCost}. It is in
 * that package because tiles are no part of the public API.
 */
@Command(name = "benchmarks/tiles", mixinStandardHelpOptions = true, showDefaultValues = true)
public final class TileBenchmark implements Runnable {
  /** Launches in one CUDA graph, so that the host's fraction of the time is small. */
  private static final int REPEAT_COUNT = 8;

  private static final int TRIAL_COUNT = 4;

  /** Tiles of one size differ little, so more of them would crowd other sizes out. */
  private static final int MAX_TILES_PER_SIZE = 3;

  @Parameters(
      paramLabel = "CONVOLUTION",
      description = "batch:side:channels:features:window:stride")
  private List<String> convolutions =
      List.of(
          "128:28:64:64:3:1",
          "128:7:64:64:3:1",
          "128:32:128:128:3:1",
          "128:8:256:256:3:1",
          "128:28:64:128:4:2",
          "128:16:256:768:1:1");

  @Option(
      names = "--parts",
      split = ",",
      description = "The output, the input gradient or the weight gradient.")
  private List<Operand> operands = List.of(Operand.OUTPUT, Operand.INPUT, Operand.WEIGHT);

  @Option(names = "--count", description = "The tiles to time for each product, by estimated cost.")
  private int count = 12;

  @Option(names = "--precision")
  private Precision precision = Precision.TF32;

  /** Runs the benchmark. */
  public static void main(String[] arguments) {
    System.exit(
        new CommandLine(new TileBenchmark())
            .registerConverter(Precision.class, Precision::parse)
            .execute(arguments));
  }

  @Override
  public void run() {
    Device device = TornadoProvider.findBestDevice();
    Precision effectivePrecision = device.limits().resolvePrecision(precision);
    System.out.printf(
        "%-20s %-8s %-28s %9s %9s %8s%n",
        "convolution", "part", "tile", "estimate", "us", "TFLOP/s");
    for (String text : convolutions) {
      Convolution convolution = parseConvolution(text);
      List<GemmLayout> layouts =
          operands.stream()
              .flatMap(operand ->
                  selectLayouts(
                      new ImplicitGemm(convolution, operand), effectivePrecision, device.limits()))
              .toList();
      int stride =
          Stream.of(Operand.values())
              .mapToInt(operand -> Math.ceilDiv(convolution.shape(operand).size(), 32) * 32)
              .max()
              .orElseThrow();
      int resultSize = layouts.stream().mapToInt(TileBenchmark::countResults).max().orElseThrow();
      try (Device.Segment memory = device.allocate(2 * stride + resultSize)) {
        memory.write(
            0,
            Tensor.generate(Shape.of(2 * stride), RandomStream.of(0, "operands")::uniform)
                .toArray());
        List<Launch> launches =
            layouts.stream()
                .map(layout -> createLaunch(layout, effectivePrecision, device.limits(), stride))
                .toList();
        // Loading them together compiles them in parallel.
        device
            .load(new Device.Binding(launches, 0, 0, List.of(memory)), BackendOptions.defaults())
            .close();
        for (int i = 0; i < launches.size(); i++) {
          GemmLayout layout = layouts.get(i);
          double microseconds = timeLaunch(device, launches.get(i), memory);
          System.out.printf(
              Locale.ROOT,
              "%-20s %-8s %-28s %9.0f %9.2f %8.1f%n",
              text,
              layout.gemm().result(),
              layout.tile(),
              GemmCost.estimateCycles(layout, effectivePrecision, device.limits()),
              microseconds,
              launches.get(i).flops() / microseconds / 1e6);
        }
      }
    }
  }

  private static Convolution parseConvolution(String text) {
    int[] fields = Stream.of(text.split(":", -1)).mapToInt(Integer::parseInt).toArray();
    if (fields.length != 6) {
      throw new InvalidInputException(
          "expected batch:side:channels:features:window:stride, got '%s'", text);
    }
    KernelSpec kernel = new KernelSpec(fields[4], fields[5], (fields[4] - 1) / 2);
    return new Convolution(
        Shape.of(fields[0], fields[1], fields[1], fields[2]), fields[3], kernel, kernel);
  }

  private Stream<GemmLayout> selectLayouts(
      ImplicitGemm gemm, Precision effectivePrecision, DeviceLimits limits) {
    Map<List<Object>, Integer> counts = new HashMap<>();
    return TileSearch.listCandidates(gemm, effectivePrecision, limits).stream()
        .sorted(
            Comparator.comparingDouble(
                layout -> GemmCost.estimateCycles(layout, effectivePrecision, limits)))
        .filter(layout ->
            counts.merge(
                    List.of(
                        layout.tile().rowCount(),
                        layout.tile().columnCount(),
                        layout.tile().hasHalo()),
                    1,
                    Integer::sum)
                <= MAX_TILES_PER_SIZE)
        .limit(count);
  }

  private static int countResults(GemmLayout layout) {
    return layout.tile().splitCount() * layout.gemm().getResultSize();
  }

  private static Launch createLaunch(
      GemmLayout layout, Precision effectivePrecision, DeviceLimits limits, int stride) {
    List<Buffer> buffers =
        List.of(new Buffer(stride), new Buffer(stride), new Buffer(countResults(layout)));
    Task task =
        new GemmTask(
            layout, effectivePrecision, limits, buffers.get(0), buffers.get(1), buffers.get(2));
    return Launch.create(
        List.of(TaskCode.generate(task, _ -> true)),
        buffer ->
            new Launch.Address(Device.Binding.FIRST_SEGMENT, buffers.indexOf(buffer) * stride));
  }

  private static double timeLaunch(Device device, Launch launch, Device.Segment memory) {
    try (Device.Executable executable =
        device.load(
            new Device.Binding(Collections.nCopies(REPEAT_COUNT, launch), 0, 0, List.of(memory)),
            BackendOptions.defaults())) {
      long best = Long.MAX_VALUE;
      for (int trial = 0; trial < TRIAL_COUNT; trial++) {
        long start = System.nanoTime();
        executable.run();
        best = Math.min(best, System.nanoTime() - start);
      }
      return best / 1e3 / REPEAT_COUNT;
    }
  }
}

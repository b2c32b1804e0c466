package rectiflow.benchmarks;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.function.DoubleConsumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Backend;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.Budget;
import rectiflow.flows.Flow;
import rectiflow.flows.Sampler;
import rectiflow.flows.Trainer;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.ClassicUNet;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;
import rectiflow.nn.model.UNet;
import rectiflow.nn.optim.Adam;
import rectiflow.nn.optim.Schedule;

/** A network and a batch size, on random data: what {@code peer/speed.py} also times. */
record Workload(
    String model, Shape shape, int classes, int width, int batch, UNet.Config unetConfig) {
  private static final int EXAMPLE_COUNT = 1024;

  /**
   * Parses model:shape:classes:width:batch, as in classic:1x28x28:10:64:128. A unet may add
   * :multipliers:blocks:attention, as in :1,2,2,2:2:1.
   */
  static Workload parse(String text) {
    String[] fields = text.split(":", -1);
    if (fields.length != 5 && fields.length != 8) {
      throw new InvalidInputException(
          "a workload is model:shape:classes:width:batch, but got '%s'", text);
    }
    return new Workload(
        fields[0],
        parseShape(fields[1]),
        Integer.parseInt(fields[2]),
        Integer.parseInt(fields[3]),
        Integer.parseInt(fields[4]),
        fields.length == 5
            ? UNet.Config.DEFAULT
            : new UNet.Config(
                parseIntegers(fields[5]),
                Integer.parseInt(fields[6]),
                parseIntegers(fields[7]),
                0));
  }

  private static List<Integer> parseIntegers(String text) {
    return Pattern.compile(",")
        .splitAsStream(text)
        .filter(each -> !each.isEmpty())
        .map(Integer::valueOf)
        .toList();
  }

  private static String joinIntegers(List<Integer> values) {
    return values.stream().map(String::valueOf).collect(Collectors.joining(","));
  }

  static Shape parseShape(String text) {
    return Shape.of(Arrays.stream(text.split("x", -1)).mapToInt(Integer::parseInt).toArray());
  }

  Network network() {
    return switch (model) {
      case "unet" -> new UNet(shape, classes, width, unetConfig);
      case "classic" -> new ClassicUNet(shape, classes, width);
      case "mlp" -> new Mlp(shape, classes, width);
      default ->
          throw new InvalidInputException(
              "the model must be unet, classic or mlp, but got '%s'", model);
    };
  }

  /** Plain Adam with no clipping or EMA, as in the PyTorch baseline. */
  Trainer trainer(Backend backend) {
    return trainer(backend, Coupling.independent());
  }

  Trainer trainer(Backend backend, Coupling coupling) {
    Tensor examples =
        Tensor.generate(shape.batch(EXAMPLE_COUNT), RandomStream.of(0, "examples")::uniform);
    Dataset data =
        classes == 0
            ? Dataset.of(examples)
            : Dataset.of(
                examples, IntStream.range(0, EXAMPLE_COUNT).map(i -> i % classes).toArray());
    return Flow.training(network())
        .coupling(coupling)
        .batch(batch)
        .learningRate(1e-3)
        .schedule(Schedule.constant())
        .optimizer(new Adam(0.9, 0.999, 0))
        .clip(0)
        .emaDecay(0)
        .start(data, Budget.steps(Long.MAX_VALUE), backend);
  }

  Sampler sampler(Backend backend, int steps) {
    return Flow.of(network(), backend).sampler().batch(batch).solver(Solver.euler(steps));
  }

  /** Takes training or sampling steps until the timer has enough. */
  void runSteps(String job, Backend backend, StepTimer timer) {
    if (job.equals("train")) {
      try (Trainer trainer = trainer(backend)) {
        while (timer.tick()) {
          trainer.step();
        }
      }
      return;
    }
    DoubleConsumer afterStep =
        _ -> {
          if (!timer.tick()) {
            throw new CancellationException();
          }
        };
    try {
      sampler(backend, Integer.MAX_VALUE).onProgress(afterStep).draw(batch);
      throw new IllegalStateException("sampling ended before it was timed");
    } catch (CancellationException timed) {
      // Throwing is the one way to end sampling early.
    }
  }

  /** The command line with which {@code speed.py} times the same job. */
  List<String> toPyTorchArguments(String job, double seconds, String device, List<String> modes) {
    return Stream.concat(
            Stream.of(
                job,
                "--model=" + model,
                "--shape=" + shape,
                "--classes=" + classes,
                "--width=" + width,
                "--multipliers=" + unetConfig.multipliers(),
                "--blocks=" + unetConfig.blocks(),
                "--attention=" + unetConfig.attention(),
                "--batch=" + batch,
                "--seconds=" + seconds,
                "--device=" + device,
                "--modes"),
            modes.stream())
        .toList();
  }

  @Override
  public String toString() {
    return model
        + ":"
        + shape
        + ":"
        + classes
        + ":"
        + width
        + ":"
        + batch
        + (unetConfig.equals(UNet.Config.DEFAULT)
            ? ""
            : ":"
                + joinIntegers(unetConfig.multipliers())
                + ":"
                + unetConfig.blocks()
                + ":"
                + joinIntegers(unetConfig.attention()));
  }
}

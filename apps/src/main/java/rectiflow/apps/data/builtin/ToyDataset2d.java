package rectiflow.apps.data.builtin;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.schema.TableSchema;

/** The built-in 2-D toy datasets. The name of each constant seeds its points. */
public enum ToyDataset2d {
  /** Two interleaved half circles; the class is the moon. */
  MOONS(2),
  /** Eight Gaussians on a circle of radius 5; the class is the component. */
  EIGHT_GAUSSIANS(8),
  /** The eight dark squares of a 4x4 board. */
  CHECKERBOARD(0),
  /** Two arms; the class is the arm. */
  SPIRALS(2),
  /** A letter S. */
  S_CURVE(0);

  private static final int TRAINING_COUNT = 100_000;
  private static final int TEST_COUNT = 10_000;

  private final int classCount;

  ToyDataset2d(int classCount) {
    this.classCount = classCount;
  }

  /** Returns the name that {@code --data} accepts. */
  public String getCliName() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** Samples the training and test splits, which are the same on every call. */
  public DatasetBundle createBundle() {
    TableSchema schema =
        classCount == 0
            ? new TableSchema(List.of("x", "y"), "")
            : new TableSchema(List.of("x", "y", "class"), "class");
    List<String> names = IntStream.range(0, classCount).mapToObj(Integer::toString).toList();
    return new DatasetBundle(
        getCliName(), draw(TRAINING_COUNT, 0), Optional.of(draw(TEST_COUNT, 1)), names, schema);
  }

  /** Samples {@code count} points, with labels in round-robin order. */
  public Dataset draw(int count, long seed) {
    SplittableRandom random = new SplittableRandom(RandomStream.of(seed, name()).bits(0));
    int[] labels = IntStream.range(0, count).map(i -> i % Math.max(1, classCount)).toArray();
    double[] values =
        Arrays.stream(labels)
            .mapToObj(label -> samplePoint(label, random))
            .flatMapToDouble(Arrays::stream)
            .toArray();
    Tensor points = Tensor.generate(Shape.of(count, 2), i -> values[i]);
    return classCount == 0 ? Dataset.of(points) : Dataset.of(points, labels);
  }

  private double[] samplePoint(int label, SplittableRandom random) {
    double u = random.nextDouble();
    return switch (this) {
      case MOONS -> {
        double x = Math.cos(Math.PI * u);
        double y = Math.sin(Math.PI * u);
        double shift = random.nextDouble(0.2);
        yield new double[] {
          3 * ((label == 0 ? x : 1 - x) + shift) - 1, 3 * ((label == 0 ? y : 0.5 - y) + shift) - 1
        };
      }
      case EIGHT_GAUSSIANS ->
          addNoise(
              5 * Math.cos(label * Math.PI / 4), 5 * Math.sin(label * Math.PI / 4), 0.562, random);
      case CHECKERBOARD -> {
        int square = random.nextInt(8);
        int row = square / 2;
        yield new double[] {
          2 * (2 * (square % 2) + row % 2 + u) - 4, 2 * (row + random.nextDouble()) - 4
        };
      }
      case SPIRALS -> {
        double angle = 3 * Math.PI * Math.sqrt(u);
        double radius = (label == 0 ? 0.4 : -0.4) * angle;
        yield addNoise(radius * Math.cos(angle), radius * Math.sin(angle), 0.12, random);
      }
      case S_CURVE -> {
        double angle = 3 * Math.PI * (u - 0.5);
        yield addNoise(
            2 * Math.sin(angle), 2 * Math.signum(angle) * (Math.cos(angle) - 1), 0.15, random);
      }
    };
  }

  private static double[] addNoise(
      double x, double y, double standardDeviation, SplittableRandom random) {
    return new double[] {
      random.nextGaussian(x, standardDeviation), random.nextGaussian(y, standardDeviation)
    };
  }
}

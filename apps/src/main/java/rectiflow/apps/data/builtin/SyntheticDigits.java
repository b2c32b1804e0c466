package rectiflow.apps.data.builtin;

import java.awt.geom.AffineTransform;
import java.awt.geom.Line2D;
import java.awt.geom.Point2D;
import java.awt.geom.Rectangle2D;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.IntStream;
import rectiflow.apps.data.BufferDataset;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LabelEncoder;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.schema.TableSchema;

/**
 * An MNIST-like dataset that needs no download: spline strokes with a random affine transform,
 * jitter and thickness.
 */
public final class SyntheticDigits {
  private static final int SIDE = 28;
  private static final int TRAINING_COUNT = 10_000;
  private static final int TEST_COUNT = 1_000;
  private static final int SEGMENTS_PER_SPAN = 5;

  /**
   * The glyph variants of each digit. Commas separate strokes. A stroke is a spline through control
   * points, each encoded as its column and row on a grid from 0 to 9.
   */
  private static final String[][] GLYPHS = {
    {"50 22 15 28 59 87 84 71 40", "50 31 25 38 59 77 74 61 50"},
    {"50 55 59", "32 50, 50 55 59"},
    {"22 40 71 73 46 19, 19 59 89", "21 50 72 66 39 18 26 58 89"},
    {"21 50 72 44, 44 76 68 49 18", "20 50 80, 80 44, 44 76 68 49 28"},
    {"30 23 15, 15 55 85, 70 65 69", "60 33 16, 16 56 96, 60 65 69"},
    {"80 50 30, 30 24, 24 54 76 68 49 18", "81 30, 30 34, 34 64 77 59 28"},
    {"70 41 25 28 59 77 65 45 27", "60 33 27 49 78 76 55 37"},
    {"10 50 80, 80 55 39", "21 50 80, 80 65 49, 35 85"},
    {"71 50 21 33 66 78 49 28 36 63 71", "60 31 33 56 68 49 27 45 72 60"},
    {"72 60 31 23 45 73 71, 71 75 69", "72 50 21 24 54 72, 72 76 59 28"},
  };

  private SyntheticDigits() {}

  /** Renders the training and test splits, which are the same on every call. */
  public static DatasetBundle createBundle() {
    int classCount = GLYPHS.length;
    List<String> names = IntStream.range(0, classCount).mapToObj(Integer::toString).toList();
    return new DatasetBundle(
        DatasetBundle.DIGITS,
        renderSplit("training digits", TRAINING_COUNT),
        Optional.of(renderSplit("test digits", TEST_COUNT)),
        names,
        TableSchema.NONE);
  }

  private static Dataset renderSplit(String purpose, int count) {
    RandomStream seeds = RandomStream.of(0, purpose);
    byte[] pixels = new byte[count * SIDE * SIDE];
    int[] labels = IntStream.range(0, count).map(i -> i % GLYPHS.length).toArray();
    for (int i = 0; i < count; i++) {
      renderDigit(labels[i], new SplittableRandom(seeds.bits(i)), pixels, i * SIDE * SIDE);
    }
    List<String> names = Arrays.stream(labels).mapToObj(Integer::toString).toList();
    return new LabelEncoder(names)
        .attachLabels(
            BufferDataset.ofBytes(MemorySegment.ofArray(pixels), Shape.of(1, SIDE, SIDE)),
            names,
            purpose);
  }

  private static void renderDigit(int digit, SplittableRandom random, byte[] pixels, int offset) {
    AffineTransform transform =
        AffineTransform.getTranslateInstance(
            random.nextDouble(12.5, 14.5), random.nextDouble(12.5, 14.5));
    transform.rotate(random.nextDouble(-0.12, 0.12));
    transform.shear(random.nextDouble(-0.3, 0.12), 0);
    transform.scale(random.nextDouble(1.4, 2.1), random.nextDouble(1.8, 2.15));
    transform.translate(-4.7, -4.5);
    double radius = random.nextDouble(0.8, 1.5);
    // Each control point is jittered once, so strokes that share it stay connected.
    Map<String, Point2D> jitteredPoints = new HashMap<>();
    Function<String, Point2D> jitter =
        point ->
            transform.transform(
                new Point2D.Double(
                    point.charAt(0) - '0' + random.nextDouble(-0.4, 0.4),
                    point.charAt(1) - '0' + random.nextDouble(-0.4, 0.4)),
                null);
    for (String stroke : GLYPHS[digit][random.nextInt(GLYPHS[digit].length)].split(", ", -1)) {
      List<Point2D> points =
          Arrays.stream(stroke.split(" ", -1))
              .map(point -> jitteredPoints.computeIfAbsent(point, jitter))
              .toList();
      for (int i = 0; i < (points.size() - 1) * SEGMENTS_PER_SPAN; i++) {
        rasterizeLine(
            new Line2D.Double(evaluateSpline(points, i), evaluateSpline(points, i + 1)),
            radius,
            pixels,
            offset);
      }
    }
  }

  /** Returns the start of {@code segment} on the Catmull-Rom spline through {@code points}. */
  private static Point2D evaluateSpline(List<Point2D> points, int segment) {
    double t = (double) (segment % SEGMENTS_PER_SPAN) / SEGMENTS_PER_SPAN;
    double[] weights = {
      t * ((2 - t) * t - 1), t * t * (3 * t - 5) + 2, t * ((4 - 3 * t) * t + 1), (t - 1) * t * t
    };
    Point2D.Double sum = new Point2D.Double();
    for (int i = 0; i < weights.length; i++) {
      Point2D point =
          points.get(Math.clamp(segment / SEGMENTS_PER_SPAN + i - 1L, 0, points.size() - 1));
      sum.x += weights[i] / 2 * point.getX();
      sum.y += weights[i] / 2 * point.getY();
    }
    return sum;
  }

  private static void rasterizeLine(Line2D line, double radius, byte[] pixels, int offset) {
    Rectangle2D bounds = line.getBounds2D();
    for (int y = Math.max(0, (int) (bounds.getMinY() - radius));
        y < Math.min(SIDE, bounds.getMaxY() + radius + 1);
        y++) {
      for (int x = Math.max(0, (int) (bounds.getMinX() - radius));
          x < Math.min(SIDE, bounds.getMaxX() + radius + 1);
          x++) {
        int index = offset + y * SIDE + x;
        double coverage = Math.clamp(radius + 0.5 - line.ptSegDist(x, y), 0, 1);
        pixels[index] =
            (byte) Math.max(Byte.toUnsignedInt(pixels[index]), (int) Math.round(255 * coverage));
      }
    }
  }
}

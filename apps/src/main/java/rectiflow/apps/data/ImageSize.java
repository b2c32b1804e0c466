package rectiflow.apps.data;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;

/** The height and width to which images are resized. */
public record ImageSize(int height, int width) {
  private static final int MAX_SIDE = 4096;

  /** The default size has at most about as many pixels as a square with this side. */
  private static final int DEFAULT_SIDE = 64;

  /** Rejects a side outside 1 to 4,096. */
  public ImageSize {
    if (Math.min(height, width) < 1 || Math.max(height, width) > MAX_SIDE) {
      throw new InvalidInputException(
          "--size must be from 1 to %,d on each side, but got %dx%d", MAX_SIDE, height, width);
    }
  }

  /** Parses {@code N} or {@code HxW}. */
  public static ImageSize parse(String text) {
    Matcher size = Pattern.compile("(\\d{1,9})(?:[xX](\\d{1,9}))?").matcher(text);
    if (!size.matches()) {
      throw new InvalidInputException(
          "--size takes a side such as 64, or a height and width such as 48x64, but got '%s'",
          text);
    }
    return new ImageSize(
        Integer.parseInt(size.group(1)),
        Integer.parseInt(Objects.requireNonNullElse(size.group(2), size.group(1))));
  }

  /**
   * Returns the size of the majority of {@code images}, or a square if there is no majority. Either
   * is scaled down for training on a CPU.
   */
  public static ImageSize chooseDefault(List<Shape> images) {
    Map.Entry<List<Integer>, Long> mostFrequent =
        Collections.max(
            images.stream()
                .collect(
                    Collectors.groupingBy(
                        shape -> List.of(shape.dim(1), shape.dim(2)), Collectors.counting()))
                .entrySet(),
            Map.Entry.comparingByValue());
    if (2 * mostFrequent.getValue() <= images.size()) {
      int median =
          images.stream()
              .mapToInt(shape -> Math.min(shape.dim(1), shape.dim(2)))
              .sorted()
              .toArray()[images.size() / 2];
      return new ImageSize(Math.min(median, DEFAULT_SIDE), Math.min(median, DEFAULT_SIDE));
    }
    int height = mostFrequent.getKey().getFirst();
    int width = mostFrequent.getKey().getLast();
    double scale = DEFAULT_SIDE / Math.sqrt((double) height * width);
    return scale >= 1
        ? new ImageSize(height, width)
        : new ImageSize(roundSide(height * scale), roundSide(width * scale));
  }

  /** Rounds to a multiple of 4, because networks downsample by 2 twice. */
  private static int roundSide(double side) {
    return Math.clamp(4 * Math.round(side / 4), 4, MAX_SIDE);
  }

  /** Returns the shape {@code channelCount} x height x width. */
  public Shape withChannels(int channelCount) {
    return Shape.of(channelCount, height, width);
  }
}

package rectiflow.apps.data.array;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import rectiflow.apps.io.TypedBuffer;
import rectiflow.core.InvalidInputException;

/** Reads an array of labels: strings, integers or one-hot rows. */
final class ArrayLabels {
  private ArrayLabels() {}

  /** Returns each row's class name. If {@code classNames} is not empty, integers index it. */
  static List<String> read(Npy array, List<String> classNames) {
    List<Integer> dims = array.header.dims();
    int width = dims.size() == 1 ? 1 : dims.get(1);
    if (dims.size() > 2 || (width > 1 && array.header.isText())) {
      throw createLabelError("have shape " + array.header.formatShape());
    }
    if (array.header.isText()) {
      Map<String, String> interned = new HashMap<>();
      return IntStream.range(0, array.getRowCount())
          .mapToObj(row -> interned.computeIfAbsent(array.getText(row), text -> text))
          .toList();
    }
    TypedBuffer buffer = array.getBuffer();
    Map<Double, String> interned = new HashMap<>();
    return IntStream.range(0, array.getRowCount())
        .mapToObj(row ->
            interned.computeIfAbsent(
                width == 1 ? buffer.get(row) : decodeOneHot(buffer, row, width),
                label -> toClassName(label, classNames)))
        .toList();
  }

  private static String toClassName(double label, List<String> classNames) {
    if (label != Math.rint(label) || Math.abs(label) >= 0x1p53) {
      throw createLabelError("include " + label);
    }
    if (!classNames.isEmpty() && (label < 0 || label >= classNames.size())) {
      throw createLabelError(
          "include "
              + (long) label
              + ", which is out of range for the "
              + classNames.size()
              + " class names");
    }
    return classNames.isEmpty() ? Long.toString((long) label) : classNames.get((int) label);
  }

  private static double decodeOneHot(TypedBuffer buffer, long row, int width) {
    int[] nonZeroColumns =
        IntStream.range(0, width).filter(column -> buffer.get(row * width + column) != 0).toArray();
    if (nonZeroColumns.length != 1 || buffer.get(row * width + nonZeroColumns[0]) != 1) {
      throw createLabelError("have " + width + " columns and are not one-hot");
    }
    return nonZeroColumns[0];
  }

  private static InvalidInputException createLabelError(String reason) {
    return new InvalidInputException(
        "its labels %s; give each example one integer or string, or use --unconditional", reason);
  }
}

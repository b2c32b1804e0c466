package rectiflow.core.tensor;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import rectiflow.core.InvalidInputException;

/**
 * A strided mapping from the elements of a shape to a flat buffer: an offset, and a stride for each
 * axis.
 */
public final class View {
  private final Shape shape;
  private final int offset;
  private final int[] strides;

  private View(Shape shape, int offset, int[] strides) {
    this.shape = shape;
    this.offset = offset;
    this.strides = strides;
  }

  /** The row-major view of a whole buffer. */
  public static View of(Shape shape) {
    int[] strides = new int[shape.rank()];
    int stride = 1;
    for (int axis = shape.rank() - 1; axis >= 0; axis--) {
      strides[axis] = stride;
      stride *= shape.dim(axis);
    }
    return new View(shape, 0, strides);
  }

  /** The shape that is viewed. */
  public Shape shape() {
    return shape;
  }

  /** The stride of {@code axis}; 0 if it is broadcast. */
  public int stride(int axis) {
    return strides[shape.axis(axis)];
  }

  /** The position in the buffer of the element with this row-major index. */
  public int position(int index) {
    int position = offset;
    int remainder = index;
    for (int axis = strides.length - 1; axis >= 0 && remainder > 0; axis--) {
      int dim = shape.dim(axis);
      position += (remainder % dim) * strides[axis];
      remainder /= dim;
    }
    return position;
  }

  /** Selects {@code length} indices of {@code axis}, from {@code start}. */
  public View slice(int axis, int start, int length) {
    if (start < 0 || length > shape.dim(axis) - start) {
      throw new InvalidInputException(
          "a slice of length %d from index %d is out of bounds for axis %d of %s",
          length, start, axis, shape);
    }
    return new View(shape.with(axis, length), offset + start * stride(axis), strides);
  }

  /** Reorders the axes, as {@link Shape#permute} does. */
  public View permute(int... order) {
    return new View(shape.permute(order), offset, Arrays.stream(order).map(this::stride).toArray());
  }

  /** Splits {@code axis} into two, the second of size {@code inner}. */
  public View split(int axis, int inner) {
    int axisIndex = shape.axis(axis);
    if (shape.dim(axisIndex) % inner != 0) {
      throw new InvalidInputException("%d does not divide axis %d of %s", inner, axis, shape);
    }
    Shape split =
        Shape.of(replaceAxis(shape.dims(), axisIndex, shape.dim(axisIndex) / inner, inner));
    return new View(
        split,
        offset,
        replaceAxis(strides, axisIndex, strides[axisIndex] * inner, strides[axisIndex]));
  }

  private static int[] replaceAxis(int[] values, int axisIndex, int outer, int inner) {
    return IntStream.range(0, values.length)
        .flatMap(i -> i == axisIndex ? IntStream.of(outer, inner) : IntStream.of(values[i]))
        .toArray();
  }

  /** Reverses {@code axis}. */
  public View reverse(int axis) {
    int[] reversed = strides.clone();
    reversed[shape.axis(axis)] = -stride(axis);
    return new View(shape, offset + (shape.dim(axis) - 1) * stride(axis), reversed);
  }

  /** Broadcasts this view to {@code target}. */
  public View broadcastTo(Shape target) {
    if (!shape.broadcast(target).equals(target)) {
      throw new InvalidInputException("shape %s does not broadcast to %s", shape, target);
    }
    int[] broadcastStrides = new int[target.rank()];
    for (int offsetFromEnd = 1; offsetFromEnd <= shape.rank(); offsetFromEnd++) {
      broadcastStrides[broadcastStrides.length - offsetFromEnd] =
          shape.dim(-offsetFromEnd) == 1 ? 0 : stride(-offsetFromEnd);
    }
    return new View(target, offset, broadcastStrides);
  }

  /**
   * Coalesces adjacent axes that are contiguous in all {@code views}, which have one shape, leaving
   * at least two axes. This maximizes the length of a kernel's inner loop.
   */
  public static List<View> simplify(List<View> views) {
    Shape shape = views.getFirst().shape;
    List<Integer> innermostAxes = new ArrayList<>();
    List<Integer> dims = new ArrayList<>();
    for (int axis = 0; axis < shape.rank(); axis++) {
      int dim = shape.dim(axis);
      if (dim == 1) {
        continue;
      }
      if (!dims.isEmpty() && areMergeable(views, innermostAxes.getLast(), axis)) {
        innermostAxes.removeLast();
        dim *= dims.removeLast();
      }
      innermostAxes.add(axis);
      dims.add(dim);
    }
    int missing = Math.max(0, 2 - dims.size());
    Shape merged = Shape.of(padStart(missing, 1, dims.stream()));
    return views.stream()
        .map(view ->
            new View(
                merged,
                view.offset,
                padStart(missing, 0, innermostAxes.stream().map(view::stride))))
        .toList();
  }

  private static boolean areMergeable(List<View> views, int outer, int inner) {
    return views.stream()
        .allMatch(view -> view.stride(outer) == view.stride(inner) * view.shape.dim(inner));
  }

  private static int[] padStart(int count, int padValue, Stream<Integer> values) {
    return IntStream.concat(
            IntStream.generate(() -> padValue).limit(count), values.mapToInt(Integer::intValue))
        .toArray();
  }
}

package rectiflow.core.tensor;

import java.util.Arrays;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import rectiflow.core.InvalidInputException;
import rectiflow.core.MemoryLimitException;

/** The sizes of a row-major tensor's axes. Negative axis indices count from the end. */
public final class Shape {
  /** The maximum number of elements in a tensor, which is the maximum length of a Java array. */
  public static final int MAX_SIZE = Integer.MAX_VALUE - 8;

  /** No axes and one element. */
  public static final Shape SCALAR = of();

  private final int[] dims;
  private final int size;

  private Shape(int[] dims) {
    this.dims = dims;
    long product = 1;
    for (int dim : dims) {
      if (dim < 1) {
        throw new InvalidInputException("every axis size must be >= 1, got %s", this);
      }
      product *= dim;
      if (product > MAX_SIZE) {
        throw new MemoryLimitException(
            "a tensor of shape " + this + " exceeds the limit of 2^31 elements");
      }
    }
    this.size = (int) product;
  }

  /** A shape with these sizes, outermost first. */
  public static Shape of(int... dims) {
    return new Shape(dims.clone());
  }

  /** The number of axes. */
  public int rank() {
    return dims.length;
  }

  /** The number of elements. */
  public int size() {
    return size;
  }

  /** The size of one axis. */
  public int dim(int axis) {
    return dims[axis(axis)];
  }

  /** A copy of all sizes. */
  public int[] dims() {
    return dims.clone();
  }

  /** The non-negative index of an axis. */
  public int axis(int axis) {
    if (axis < -rank() || axis >= rank()) {
      throw new InvalidInputException("shape %s has no axis %d", this, axis);
    }
    return Math.floorMod(axis, rank());
  }

  /** This shape with one axis resized. */
  public Shape with(int axis, int dim) {
    int[] changed = dims();
    changed[axis(axis)] = dim;
    return new Shape(changed);
  }

  /** The shape of {@code count} tensors of this shape, stacked along a new first axis. */
  public Shape batch(int count) {
    return new Shape(IntStream.concat(IntStream.of(count), Arrays.stream(dims)).toArray());
  }

  /** This shape without its first axis. */
  public Shape dropBatchAxis() {
    return new Shape(Arrays.copyOfRange(dims, axis(0) + 1, rank()));
  }

  /** The shape whose axis i is this shape's axis {@code order[i]}. */
  public Shape permute(int... order) {
    if (!Arrays.equals(
        Arrays.stream(order).sorted().toArray(), IntStream.range(0, rank()).toArray())) {
      throw new InvalidInputException(
          "%s is not a permutation of the axes of %s", Arrays.toString(order), this);
    }
    return new Shape(Arrays.stream(order).map(this::dim).toArray());
  }

  /** The inverse of a permutation of axes. */
  public static int[] inverse(int... order) {
    int[] inverse = new int[order.length];
    for (int axis = 0; axis < order.length; axis++) {
      inverse[order[axis]] = axis;
    }
    return inverse;
  }

  /** The shape that both shapes broadcast to, aligned at their last axes as in NumPy. */
  public Shape broadcast(Shape other) {
    int[] result = new int[Math.max(rank(), other.rank())];
    for (int offsetFromEnd = 1; offsetFromEnd <= result.length; offsetFromEnd++) {
      int thisDim = offsetFromEnd <= rank() ? dim(-offsetFromEnd) : 1;
      int otherDim = offsetFromEnd <= other.rank() ? other.dim(-offsetFromEnd) : 1;
      if (thisDim != otherDim && thisDim != 1 && otherDim != 1) {
        throw new InvalidInputException("shapes %s and %s do not broadcast", this, other);
      }
      result[result.length - offsetFromEnd] = Math.max(thisDim, otherDim);
    }
    return new Shape(result);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Shape shape && Arrays.equals(dims, shape.dims);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(dims);
  }

  @Override
  public String toString() {
    return dims.length == 0
        ? "scalar"
        : Arrays.stream(dims).mapToObj(Integer::toString).collect(Collectors.joining("x"));
  }
}

package rectiflow.core.tensor;

import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntToDoubleFunction;
import org.jspecify.annotations.Nullable;
import rectiflow.core.InvalidInputException;

/** An immutable row-major array of floats. */
public final class Tensor {
  private final Shape shape;
  private final float[] values;

  private Tensor(Shape shape, float[] values) {
    if (values.length != shape.size()) {
      throw new InvalidInputException(
          "shape %s needs %d values, got %d", shape, shape.size(), values.length);
    }
    this.shape = shape;
    this.values = values;
  }

  /** A tensor holding a copy of the values. */
  public static Tensor of(Shape shape, float... values) {
    return new Tensor(shape, values.clone());
  }

  /** A tensor whose values a callback writes into an array of zeros, which it must not retain. */
  public static Tensor build(Shape shape, Consumer<float[]> writer) {
    float[] values = new float[shape.size()];
    writer.accept(values);
    return new Tensor(shape, values);
  }

  /** A tensor whose values are a function of their row-major index. */
  public static Tensor generate(Shape shape, IntToDoubleFunction valueAt) {
    float[] values = new float[shape.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) valueAt.applyAsDouble(i);
    }
    return new Tensor(shape, values);
  }

  /** A tensor with one value everywhere. */
  public static Tensor filled(Shape shape, float value) {
    return build(shape, values -> Arrays.fill(values, value));
  }

  /** The tensor's shape. */
  public Shape shape() {
    return shape;
  }

  /** The value at a row-major index. */
  public float get(int index) {
    return values[index];
  }

  /** A copy of the values. */
  public float[] toArray() {
    return values.clone();
  }

  /** Copies {@code count} values, from row-major index {@code start} on, into an array. */
  public void copyTo(int start, float[] destination, int offset, int count) {
    System.arraycopy(values, start, destination, offset, count);
  }

  /** Whether no value is infinite or NaN. */
  public boolean isFinite() {
    for (float value : values) {
      if (!Float.isFinite(value)) {
        return false;
      }
    }
    return true;
  }

  /** The same values with another shape. */
  public Tensor reshape(Shape other) {
    return new Tensor(other, values);
  }

  /** Reorders the axes, as {@link Shape#permute} does. */
  public Tensor permute(int... order) {
    return gather(View.of(shape).permute(order));
  }

  /** Selects {@code length} indices of {@code axis}, from {@code start}. */
  public Tensor slice(int axis, int start, int length) {
    return gather(View.of(shape).slice(axis, start, length));
  }

  private Tensor gather(View view) {
    View rows = View.simplify(List.of(view)).getFirst();
    int width = rows.shape().dim(-1);
    int stride = rows.stride(-1);
    float[] gathered = new float[view.shape().size()];
    for (int row = 0; row < gathered.length; row += width) {
      int start = rows.position(row);
      for (int i = 0; i < width; i++) {
        gathered[row + i] = values[start + i * stride];
      }
    }
    return new Tensor(view.shape(), gathered);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Tensor tensor
        && shape.equals(tensor.shape)
        && Arrays.equals(values, tensor.values);
  }

  @Override
  public int hashCode() {
    return 31 * shape.hashCode() + Arrays.hashCode(values);
  }

  @Override
  public String toString() {
    return "Tensor " + shape;
  }
}

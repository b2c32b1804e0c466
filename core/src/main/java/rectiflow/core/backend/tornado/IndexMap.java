package rectiflow.core.backend.tornado;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import rectiflow.core.tensor.View;

/**
 * A strided function from a flat index to an offset. Axes are merged wherever possible, so maps
 * that give the same offsets are equal.
 */
record IndexMap(List<Axis> axes) {
  /** A stride of 0 broadcasts or reduces. */
  record Axis(int size, int stride) {}

  IndexMap {
    List<Axis> merged = new ArrayList<>();
    for (Axis axis : axes) {
      if (axis.size > 1) {
        boolean isContinued =
            !merged.isEmpty() && merged.getLast().stride == (long) axis.stride * axis.size;
        merged.add(
            isContinued ? new Axis(merged.removeLast().size * axis.size, axis.stride) : axis);
      }
    }
    axes = List.copyOf(merged);
  }

  /** Takes the size and the stride of each axis, outermost first. */
  static IndexMap of(int... sizesAndStrides) {
    return new IndexMap(
        IntStream.range(0, sizesAndStrides.length / 2)
            .mapToObj(i -> new Axis(sizesAndStrides[2 * i], sizesAndStrides[2 * i + 1]))
            .toList());
  }

  static IndexMap of(View view) {
    return new IndexMap(
        IntStream.range(0, view.shape().rank())
            .mapToObj(axis -> new Axis(view.shape().dim(axis), view.stride(axis)))
            .toList());
  }

  static IndexMap createDense(int size) {
    return of(size, 1);
  }

  /** Maps each index of the frame's domain to its kept index. */
  static IndexMap createKeptMap(Frame frame) {
    return of(frame.outer(), frame.inner(), frame.reduced(), 0, frame.inner(), 1);
  }

  /** The number of distinct offsets. */
  int countOffsets() {
    return axes.stream()
        .filter(axis -> axis.stride != 0)
        .mapToInt(Axis::size)
        .reduce(1, Math::multiplyExact);
  }

  /** The same map, repeated along a new outermost axis. */
  IndexMap repeat(int count) {
    return new IndexMap(Stream.concat(Stream.of(new Axis(count, 0)), axes.stream()).toList());
  }

  /** The innermost axis of stride 0, as the reduced axis of a frame. */
  Optional<Frame> findReducedAxis() {
    int size = axes.stream().mapToInt(Axis::size).reduce(1, Math::multiplyExact);
    int inner = 1;
    for (Axis axis : axes.reversed()) {
      if (axis.stride == 0) {
        return Optional.of(new Frame(size / inner / axis.size, axis.size, inner));
      }
      inner *= axis.size;
    }
    return Optional.empty();
  }

  /** The map over a frame's kept indices, if this one does not vary along its reduced axis. */
  Optional<IndexMap> dropReducedAxis(Frame frame) {
    long inner = 1;
    for (int i = axes.size() - 1; i >= 0; i--) {
      Axis axis = axes.get(i);
      long reducedEnd = (long) frame.inner() * frame.reduced();
      if (axis.stride == 0 && frame.inner() % inner == 0 && inner * axis.size % reducedEnd == 0) {
        List<Axis> kept = new ArrayList<>(axes);
        kept.set(i, new Axis(axis.size / frame.reduced(), 0));
        return Optional.of(new IndexMap(kept));
      }
      inner *= axis.size;
    }
    return Optional.empty();
  }

  IntValue apply(IntValue index) {
    IntValue offset = index.times(0);
    IntValue rest = index;
    for (int i = axes.size() - 1; i > 0; i--) {
      Axis axis = axes.get(i);
      offset = offset.plus(rest.modulo(axis.size).times(axis.stride));
      rest = rest.dividedBy(axis.size);
    }
    return axes.isEmpty() ? offset : offset.plus(rest.times(axes.getFirst().stride));
  }

  List<IntValue> applyToRange(IntValue first, int count) {
    return IntStream.range(0, count).mapToObj(i -> apply(first.plus(i))).toList();
  }
}

package rectiflow.core.backend.tornado;

import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Passes that one thread block can run back to back, because it owns a range of kept indices and
 * everything reduced into them. A whole norm, or a softmax, is one such task.
 *
 * <p>A <em>wide</em> pass covers the frame; a <em>narrow</em> one covers only the kept indices, or
 * groups of them. A long reduced axis is split among blocks, and then a later task finishes it.
 */
final class MapReduceTask extends Task {
  /** The longest reduction that every block may repeat before a wider pass. */
  private static final int MAX_REPEATED_REDUCTION = 512;

  private static final int MAX_GROUP_SIZE = 64;

  /** Bounds shared memory, of which each reduction takes about 5 KB. */
  private static final int MAX_WIDE_REDUCTIONS = 5;

  /** Values that the task holds for each kept index, whatever their size. */
  private final Set<Buffer> narrowValues = new HashSet<>();

  private int size;
  private @Nullable Frame frame;

  /** The number of neighboring kept indices that narrow passes reduce over. */
  private int groupSize = 1;

  MapReduceTask(int size) {
    this.size = size;
  }

  @Override
  boolean accepts(Pass pass) {
    if (!canAppend(pass)) {
      return false;
    }
    if (frame == null) {
      return pass.size() == size && readsOwnElements(pass);
    }
    return frame.getKeptCount() % pass.size() == 0
        ? acceptsNarrow(pass, frame)
        : acceptsWide(pass, frame);
  }

  private boolean acceptsNarrow(Pass pass, Frame current) {
    boolean isRepeated =
        pass.size() < current.getKeptCount() || BlockLayout.countParts(current) > 1;
    return !(isRepeated && pass.writesVariable())
        && pass.stores().stream()
            .anyMatch(store -> !store.isReduction() || findGroupSize(pass, store, current) > 0)
        && pass.reads().stream()
            .filter(read -> writes(read.buffer()))
            .allMatch(read -> narrowValues.contains(read.buffer()) && isGrouped(read, pass.size()));
  }

  private boolean acceptsWide(Pass pass, Frame current) {
    Frame passFrame = current.withReduced(pass.size() / current.getKeptCount());
    boolean widens =
        pass.size() > size
            && current.reduced() <= MAX_REPEATED_REDUCTION
            && passes.stream().allMatch(each -> each.size() <= size && !each.writesVariable())
            && passes.getFirst().size() == size
            && BlockLayout.countParts(current) == 1
            && partials.isEmpty();
    Set<Access> written = streamWrites().collect(Collectors.toSet());
    return passFrame.getSize() == pass.size()
        && (pass.size() == size || widens)
        && countWideReductions(current) + pass.getReductions().size() <= MAX_WIDE_REDUCTIONS
        && pass.getReductions().stream()
            .allMatch(store -> store.target().map().dropReducedAxis(passFrame).isPresent())
        && pass.reads().stream()
            .filter(read -> writes(read.buffer()))
            .allMatch(read ->
                narrowValues.contains(read.buffer())
                    ? read.offset() == 0
                        && read.map().equals(IndexMap.createKeptMap(passFrame))
                        && read.buffer().size() == passFrame.getKeptCount()
                    : written.contains(read));
  }

  private long countWideReductions(Frame current) {
    return passes.stream()
        .filter(pass -> pass.size() > current.getKeptCount())
        .mapToLong(pass -> pass.getReductions().size())
        .sum();
  }

  /** Whether consecutive indices of a domain share each element of the whole buffer, in order. */
  private static boolean isGrouped(Access access, int domainSize) {
    int count = access.buffer().size();
    return access.offset() == 0
        && domainSize % count == 0
        && access.map().equals(IndexMap.of(count, 1, domainSize / count, 0));
  }

  /** The kept indices that a narrow reduction spans, or 0 if one block cannot own them all. */
  private int findGroupSize(Pass pass, Pass.Store store, Frame current) {
    int span = current.getKeptCount() / store.target().buffer().size();
    boolean isLocal =
        current.inner() > 1
            && isGrouped(store.target(), pass.size())
            && span <= MAX_GROUP_SIZE
            && (groupSize == 1 || groupSize == span);
    return isLocal ? span : 0;
  }

  @Override
  List<Pass> add(Pass pass) {
    if (frame == null) {
      frame =
          pass.getReductions().stream()
              .flatMap(store -> store.target().map().findReducedAxis().stream())
              .min(Comparator.comparingInt(Frame::reduced))
              .orElse(null);
    }
    if (frame == null) {
      return super.add(pass);
    }
    if (pass.size() > size) {
      size = pass.size();
      frame = frame.withReduced(size / frame.getKeptCount());
    }
    boolean isNarrow = pass.size() <= frame.getKeptCount();
    Frame current = frame;
    return append(
        pass, store -> isNarrow ? addNarrow(pass, store, current) : addWide(pass, store, current));
  }

  private Optional<Remainder> addNarrow(Pass pass, Pass.Store store, Frame current) {
    if (store.isReduction()) {
      int span = findGroupSize(pass, store, current);
      if (span == 0) {
        return Optional.of(Remainder.deferWhole(pass, store));
      }
      groupSize = span;
    }
    if (isGrouped(store.target(), pass.size())) {
      narrowValues.add(store.target().buffer());
    }
    return Optional.empty();
  }

  private Optional<Remainder> addWide(Pass pass, Pass.Store store, Frame current) {
    if (!store.isReduction()) {
      return Optional.empty();
    }
    Optional<IndexMap> keptMap = store.target().map().dropReducedAxis(current);
    if (keptMap.isEmpty()
        || countWideReductions(current) + pass.getReductions().indexOf(store)
            >= MAX_WIDE_REDUCTIONS) {
      return Optional.of(Remainder.deferWhole(pass, store));
    }
    int partCount = BlockLayout.countParts(current);
    if (partCount == 1 && store.target().buffer().size() == current.getKeptCount()) {
      narrowValues.add(store.target().buffer());
      return Optional.empty();
    }
    return Optional.of(Remainder.deferParts(store, current, keptMap.get(), partCount));
  }

  @Override
  KernelBuilder generate(Predicate<Buffer> isNeeded) {
    return frame == null
        ? MapReduceKernel.generateElementwise(size, passes, isNeeded)
        : MapReduceKernel.generate(
            BlockLayout.select(frame, groupSize), passes, narrowValues, isNeeded);
  }

  @Override
  String describe() {
    int instructionCount = passes.stream().mapToInt(pass -> pass.instructions().size()).sum();
    return frame == null
        ? "elementwise %d, %d ops".formatted(size, instructionCount)
        : "reduce %dx%dx%d, %d ops"
            .formatted(frame.outer(), frame.reduced(), frame.inner(), instructionCount);
  }
}

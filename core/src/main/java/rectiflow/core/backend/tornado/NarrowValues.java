package rectiflow.core.backend.tornado;

import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import rectiflow.core.graph.ElementwiseOp;

/**
 * The values of a map-reduce kernel that exist once for each kept index. Thread t holds those of
 * the block's kept index t modulo the tile, and exchanges them through shared memory. Every
 * exchange has its own region, so it needs only one barrier.
 */
final class NarrowValues {
  private static final int FAN_IN = 8;

  private final KernelBuilder builder;
  private final Memory memory;
  private final DeviceOps ops;
  private final BlockLayout layout;
  private final Predicate<Buffer> isNeeded;
  private final int keptCount;
  private final IntValue lane;
  private final IntValue kept;
  private final IntValue part;
  private final BranchCondition isOwner;
  private final Map<Buffer, Operand> values = new HashMap<>();
  private final Map<Buffer, Integer> sharedAddresses = new HashMap<>();

  NarrowValues(
      KernelBuilder builder,
      BlockLayout layout,
      IntValue keptBlock,
      IntValue part,
      Predicate<Buffer> isNeeded) {
    this.builder = builder;
    this.layout = layout;
    this.part = part;
    this.isNeeded = isNeeded;
    memory = new Memory(builder);
    ops = new DeviceOps(builder);
    keptCount = layout.frame().getKeptCount();
    lane = builder.thread.modulo(layout.keptTile());
    IntValue index = keptBlock.times(layout.keptTile()).plus(lane);
    kept = index.atMost(keptCount - 1);
    isOwner = builder.thread.isBelow(layout.keptTile()).and(index.isBelow(keptCount));
  }

  /** Starts the narrow passes' loads from memory, so that their latency overlaps the wide ones'. */
  void preload(List<Pass> passes, Predicate<Pass> isNarrow) {
    Set<Buffer> computed = new HashSet<>();
    for (Pass pass : passes) {
      if (isNarrow.test(pass)) {
        pass.reads().stream()
            .filter(read -> !computed.contains(read.buffer()))
            .forEach(read -> read(read, pass.size()));
      }
      pass.stores().forEach(store -> computed.add(store.target().buffer()));
    }
  }

  void run(Pass pass) {
    List<List<Operand>> results = pass.evaluate(ops, 1, access -> read(access, pass.size()));
    List<Pass.Store> reductions = pass.getReductions();
    List<Integer> regions =
        publish(reductions.stream().map(store -> results.get(store.value()).getFirst()).toList());
    int stride = keptCount / pass.size();
    for (Pass.Store store : pass.stores()) {
      if (store.isReduction()) {
        int span = keptCount / store.target().buffer().size();
        IntValue first =
            lane.dividedBy(span).times(span).plus(regions.get(reductions.indexOf(store)));
        define(
            Access.of(store.target().buffer()),
            span,
            memory.reduceShared(store.reduction(), first, stride, span / stride));
      } else {
        define(store.target(), stride, results.get(store.value()).getFirst());
      }
    }
  }

  /**
   * Completes the reductions of a wide phase from each thread's sums, which belong at {@code
   * position} of a lanes x tile matrix.
   */
  void reduce(ThreadSums sums, Element position) {
    List<Pass.Store> reductions = sums.getReductions();
    if (reductions.isEmpty()) {
      return;
    }
    int tile = layout.keptTile();
    int laneCount = layout.reducedLanes();
    int rowCount = laneCount > 2 * FAN_IN ? Math.ceilDiv(laneCount, FAN_IN) : laneCount;
    List<Integer> regions =
        reductions.stream().map(_ -> builder.allocateShared(laneCount * tile)).toList();
    builder.runIf(
        position.isValid(),
        () -> {
          for (int i = 0; i < reductions.size(); i++) {
            memory.storeShared(
                position.index().plus(regions.get(i)), sums.getValues(reductions.get(i)));
          }
        });
    builder.synchronizeBlock();
    if (rowCount < laneCount) {
      builder.runIf(
          builder.thread.isBelow(rowCount * tile),
          () -> {
            for (int i = 0; i < reductions.size(); i++) {
              foldRows(
                  reductions.get(i).reduction(), regions.get(i), rowCount * tile, laneCount * tile);
            }
          });
      builder.synchronizeBlock();
    }
    for (int i = 0; i < reductions.size(); i++) {
      Buffer target = reductions.get(i).target().buffer();
      Operand sum =
          memory.reduceShared(
              reductions.get(i).reduction(), lane.plus(regions.get(i)), tile, rowCount);
      if (target.size() == keptCount) {
        define(Access.of(target), 1, sum);
      } else {
        builder.runIf(
            isOwner,
            () -> memory.store(Access.of(target), part.times(keptCount).plus(kept), List.of(sum)));
      }
    }
  }

  /** The values that a wide pass reads, for the thread at {@code keptLane}. */
  Map<Access, List<Operand>> broadcast(List<Access> reads, IntValue keptLane, int width) {
    List<Buffer> missing =
        reads.stream()
            .map(Access::buffer)
            .filter(buffer -> !sharedAddresses.containsKey(buffer))
            .toList();
    List<Integer> regions =
        publish(
            missing.stream().map(buffer -> Objects.requireNonNull(values.get(buffer))).toList());
    IntStream.range(0, missing.size())
        .forEach(i -> sharedAddresses.put(missing.get(i), regions.get(i)));
    int keptWidth = layout.getKeptWidth();
    Map<Access, List<Operand>> result = new LinkedHashMap<>();
    for (Access read : reads) {
      List<Operand> value =
          memory.loadShared(
              keptLane
                  .times(keptWidth)
                  .plus(Objects.requireNonNull(sharedAddresses.get(read.buffer()))),
              keptWidth);
      result.put(read, keptWidth == width ? value : Collections.nCopies(width, value.getFirst()));
    }
    return result;
  }

  private List<Operand> read(Access access, int domainSize) {
    Operand value = values.get(access.buffer());
    return value == null
        ? memory.load(access, kept.dividedBy(keptCount / domainSize), 1)
        : List.of(value);
  }

  /** Records a value that {@code span} neighboring kept indices share; the first stores it. */
  private void define(Access target, int span, Operand value) {
    values.put(target.buffer(), value);
    if (isNeeded.test(target.buffer())) {
      builder.runIf(
          isOwner.and(part.isBelow(1)).and(kept.modulo(span).isBelow(1)),
          () -> memory.store(target, kept.dividedBy(span), List.of(value)));
    }
  }

  private List<Integer> publish(List<Operand> published) {
    List<Integer> regions =
        published.stream().map(_ -> builder.allocateShared(layout.keptTile())).toList();
    if (!published.isEmpty()) {
      builder.runIf(
          builder.thread.isBelow(layout.keptTile()),
          () -> {
            for (int i = 0; i < published.size(); i++) {
              memory.storeShared(lane.plus(regions.get(i)), List.of(published.get(i)));
            }
          });
      builder.synchronizeBlock();
    }
    return regions;
  }

  /** Reduces a region of {@code size} floats in place to its first {@code stride}. */
  private void foldRows(ElementwiseOp reduction, int region, int stride, int size) {
    Operand sum = memory.loadShared(builder.thread.plus(region));
    for (int offset = stride; offset < size; offset += stride) {
      IntValue index = builder.thread.plus(offset);
      BranchCondition isInside =
          offset + stride <= size ? BranchCondition.TRUE : index.isBelow(size);
      Operand term =
          memory.loadShared(
              (isInside.isAlwaysTrue() ? index : index.atMost(size - 1)).plus(region));
      sum = ops.apply(reduction, sum, ops.select(isInside, term, DeviceOps.getIdentity(reduction)));
    }
    memory.storeShared(builder.thread.plus(region), List.of(sum));
  }
}

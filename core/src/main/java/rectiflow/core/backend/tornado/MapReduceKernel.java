package rectiflow.core.backend.tornado;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Generates the body of a {@link MapReduceTask}. Wide values stay in registers if they fit, so a
 * norm reads its input once. Sums have a fixed order, so results are deterministic.
 */
final class MapReduceKernel {
  private static final int UNROLL_FACTOR = 4;

  /**
   * Limits on resident vectors times their operands, and times the instructions applied to them.
   */
  private static final int MAX_RESIDENT_LOADS = 36;

  private static final int MAX_RESIDENT_INSTRUCTIONS = 640;

  private final KernelBuilder builder;
  private final BlockLayout layout;
  private final Frame frame;
  private final Predicate<Buffer> isNeeded;
  private final Set<Buffer> narrowBuffers;
  private final NarrowValues narrow;
  private final IntValue keptBlock;
  private final IntValue part;
  private final IntValue keptLane;
  private final IntValue reducedLane;
  private final BranchCondition isActive;
  private final Map<Integer, List<ElementVector>> residentBySize = new HashMap<>();

  private MapReduceKernel(
      BlockLayout layout, Set<Buffer> narrowBuffers, Predicate<Buffer> isNeeded) {
    this.layout = layout;
    this.narrowBuffers = narrowBuffers;
    this.isNeeded = isNeeded;
    frame = layout.frame();
    builder =
        new KernelBuilder(
            BlockLayout.THREAD_COUNT, layout.getKeptBlockCount() * layout.partCount());
    keptBlock = builder.block.modulo(layout.getKeptBlockCount());
    part = builder.block.dividedBy(layout.getKeptBlockCount());
    int keptLanes = layout.keptTile() / layout.getKeptWidth();
    int activeCount = keptLanes * layout.reducedLanes();
    isActive = builder.thread.isBelow(activeCount);
    IntValue thread = builder.thread.atMost(activeCount - 1);
    // Neighboring threads read neighboring addresses.
    boolean isReducedInnermost = frame.inner() == 1;
    keptLane =
        isReducedInnermost ? thread.dividedBy(layout.reducedLanes()) : thread.modulo(keptLanes);
    reducedLane =
        isReducedInnermost ? thread.modulo(layout.reducedLanes()) : thread.dividedBy(keptLanes);
    narrow = new NarrowValues(builder, layout, keptBlock, part, isNeeded);
  }

  static KernelBuilder generateElementwise(
      int size, List<Pass> passes, Predicate<Buffer> isNeeded) {
    int width = Memory.selectWidth(size);
    return generateForEachVector(
        size,
        (builder, index) -> {
          ElementVector vector =
              new ElementVector(builder, new Element(index, BranchCondition.TRUE), width);
          vector.preload(passes);
          ThreadSums none = new ThreadSums(builder, passes, width);
          passes.forEach(pass -> vector.run(pass, isNeeded, none));
        });
  }

  /** A kernel with one thread for each vector of a domain; {@code body} gets its first index. */
  static KernelBuilder generateForEachVector(int size, BiConsumer<KernelBuilder, IntValue> body) {
    int width = Memory.selectWidth(size);
    int vectorCount = size / width;
    KernelBuilder builder =
        new KernelBuilder(
            BlockLayout.THREAD_COUNT, Math.ceilDiv(vectorCount, BlockLayout.THREAD_COUNT));
    IntValue index = builder.block.times(BlockLayout.THREAD_COUNT).plus(builder.thread);
    builder.runIf(index.isBelow(vectorCount), () -> body.accept(builder, index.times(width)));
    return builder;
  }

  static KernelBuilder generate(
      BlockLayout layout,
      List<Pass> passes,
      Set<Buffer> narrowBuffers,
      Predicate<Buffer> isNeeded) {
    MapReduceKernel kernel = new MapReduceKernel(layout, narrowBuffers, isNeeded);
    List<List<Pass>> phases = kernel.splitIntoPhases(passes);
    kernel.narrow.preload(passes, kernel::isNarrow);
    for (List<Pass> phase : phases) {
      if (kernel.isNarrow(phase.getFirst())) {
        phase.forEach(kernel.narrow::run);
      } else {
        kernel.runWide(phase, phases);
      }
    }
    return kernel.builder;
  }

  private boolean isNarrow(Pass pass) {
    return pass.size() <= frame.getKeptCount();
  }

  /** A phase is a run of passes of one size, none of which reads a reduction of the same run. */
  private List<List<Pass>> splitIntoPhases(List<Pass> passes) {
    List<List<Pass>> phases = new ArrayList<>();
    Set<Buffer> reduced = new HashSet<>();
    for (Pass pass : passes) {
      if (phases.isEmpty()
          || phases.getLast().getFirst().size() != pass.size()
          || pass.reads().stream().anyMatch(read -> reduced.contains(read.buffer()))) {
        phases.add(new ArrayList<>());
        reduced.clear();
      }
      phases.getLast().add(pass);
      pass.getReductions().forEach(store -> reduced.add(store.target().buffer()));
    }
    return phases;
  }

  private void runWide(List<Pass> phase, List<List<Pass>> phases) {
    int size = phase.getFirst().size();
    Frame passFrame = frame.withReduced(size / frame.getKeptCount());
    int iterationCount = countIterations(passFrame);
    List<List<Pass>> alike =
        phases.stream().filter(other -> other.getFirst().size() == size).toList();
    Map<Access, List<Operand>> broadcasts =
        narrow.broadcast(
            phase.stream()
                .flatMap(pass -> pass.reads().stream())
                .filter(read -> narrowBuffers.contains(read.buffer()))
                .distinct()
                .toList(),
            keptLane,
            getWidth(passFrame));
    ThreadSums sums = new ThreadSums(builder, phase, layout.getKeptWidth());
    if (iterationCount <= UNROLL_FACTOR
        || (alike.size() > 1 && fitsRegisters(alike, iterationCount))) {
      List<ElementVector> vectors =
          residentBySize.computeIfAbsent(
              size, _ -> createVectors(passFrame, builder.createInt(0), iterationCount));
      runVectors(phase, vectors, broadcasts, sums, isNeeded);
    } else {
      // A later phase reads its operands back, each from the thread that wrote it.
      Predicate<Buffer> isStored =
          isNeeded.or(buffer ->
              alike.stream()
                  .filter(other -> !other.equals(phase))
                  .flatMap(List::stream)
                  .flatMap(pass -> pass.reads().stream())
                  .anyMatch(read -> read.buffer().equals(buffer)));
      builder.repeat(
          Math.ceilDiv(iterationCount, UNROLL_FACTOR),
          round ->
              runVectors(
                  phase,
                  createVectors(passFrame, round.times(UNROLL_FACTOR), UNROLL_FACTOR),
                  broadcasts,
                  sums,
                  isStored));
    }
    narrow.reduce(
        sums,
        new Element(
            reducedLane.times(layout.keptTile()).plus(keptLane.times(layout.getKeptWidth())),
            isActive));
  }

  private boolean fitsRegisters(List<List<Pass>> phases, int iterationCount) {
    int maxLoadCount = 0;
    int instructionCount = 0;
    for (List<Pass> phase : phases) {
      Set<Buffer> written =
          phase.stream()
              .flatMap(pass -> pass.stores().stream())
              .map(store -> store.target().buffer())
              .collect(Collectors.toSet());
      long loadCount =
          phase.stream()
              .flatMap(pass -> pass.reads().stream())
              .filter(read ->
                  read.map().countOffsets() > frame.getKeptCount()
                      && !written.contains(read.buffer()))
              .distinct()
              .count();
      maxLoadCount = Math.max(maxLoadCount, (int) loadCount);
      instructionCount +=
          phase.stream()
              .flatMap(pass -> pass.instructions().stream())
              .mapToInt(next -> next.op().isCheap() ? 1 : 12)
              .sum();
    }
    return iterationCount <= BlockLayout.MAX_RESIDENT_VECTORS
        && iterationCount * maxLoadCount <= MAX_RESIDENT_LOADS + 3 * iterationCount / 4
        && iterationCount * instructionCount <= MAX_RESIDENT_INSTRUCTIONS;
  }

  private void runVectors(
      List<Pass> phase,
      List<ElementVector> vectors,
      Map<Access, List<Operand>> broadcasts,
      ThreadSums sums,
      Predicate<Buffer> isStored) {
    for (ElementVector vector : vectors) {
      broadcasts.forEach(vector::define);
      vector.preload(phase);
    }
    for (ElementVector vector : vectors) {
      phase.forEach(pass -> vector.run(pass, isStored, sums));
    }
  }

  private int getWidth(Frame passFrame) {
    return layout.getKeptWidth() * layout.getReducedWidth(passFrame.reduced());
  }

  /** Only the widest passes are split into parts; every block repeats the others. */
  private int countParts(Frame passFrame) {
    return passFrame.equals(frame) ? layout.partCount() : 1;
  }

  private int countVectorsPerPart(Frame passFrame) {
    return Math.ceilDiv(
        passFrame.reduced() / layout.getReducedWidth(passFrame.reduced()), countParts(passFrame));
  }

  private int countIterations(Frame passFrame) {
    return Math.ceilDiv(countVectorsPerPart(passFrame), layout.reducedLanes());
  }

  private List<ElementVector> createVectors(Frame passFrame, IntValue firstIteration, int count) {
    int keptWidth = layout.getKeptWidth();
    int reducedWidth = layout.getReducedWidth(passFrame.reduced());
    int keptVectorCount = frame.getKeptCount() / keptWidth;
    int reducedVectorCount = passFrame.reduced() / reducedWidth;
    IntValue keptVector = keptBlock.times(layout.keptTile() / keptWidth).plus(keptLane);
    IntValue kept = keptVector.atMost(keptVectorCount - 1).times(keptWidth);
    IntValue start =
        kept.dividedBy(passFrame.inner())
            .times(passFrame.reduced() * passFrame.inner())
            .plus(kept.modulo(passFrame.inner()));
    List<ElementVector> vectors = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      IntValue inPart = firstIteration.plus(i).times(layout.reducedLanes()).plus(reducedLane);
      IntValue reduced =
          inPart.plus(part.times(countParts(passFrame) == 1 ? 0 : countVectorsPerPart(passFrame)));
      BranchCondition isValid =
          isActive
              .and(keptVector.isBelow(keptVectorCount))
              .and(inPart.isBelow(countVectorsPerPart(passFrame)))
              .and(reduced.isBelow(reducedVectorCount));
      IntValue index =
          start.plus(
              reduced.atMost(reducedVectorCount - 1).times(reducedWidth * passFrame.inner()));
      vectors.add(new ElementVector(builder, new Element(index, isValid), getWidth(passFrame)));
    }
    return vectors;
  }
}

package rectiflow.core.plan;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;

/** Packs buffers into one arena, so that those which are never live together share memory. */
final class MemoryLayout {
  /** Buffers start on cache lines. */
  private static final int ALIGNMENT = 16;

  private final Map<Node, Node> variableByValue;
  private final Map<Node, Allocation> allocations = new LinkedHashMap<>();
  private final long persistentSize;
  private final long arenaSize;

  /**
   * Lays out every buffer that {@code steps} access.
   *
   * @param persistent the nodes whose values persist after a run
   * @param variableByValue the values that live in a variable's buffer
   */
  MemoryLayout(List<Step> steps, List<Node> persistent, Map<Node, Node> variableByValue) {
    this.variableByValue = variableByValue;
    Map<Node, Integer> lastUse = new HashMap<>();
    for (int index = 0; index < steps.size(); index++) {
      for (Node read : steps.get(index).reads()) {
        lastUse.put(Aliasing.findOwner(read), index);
      }
    }
    persistent.forEach(node -> lastUse.put(Aliasing.findOwner(node), steps.size()));

    for (Node node : persistent) {
      if (node.op() instanceof Op.Leaf && needsAllocation(node)) {
        assign(node, allocate(node, 0), steps.size());
      }
    }
    for (int index = 0; index < steps.size(); index++) {
      Step step = steps.get(index);
      for (Node written : step.writes()) {
        if (needsAllocation(written)) {
          Allocation allocation =
              findReusableAllocation(step, index, written).orElse(allocate(written, index));
          assign(written, allocation, Objects.requireNonNull(lastUse.get(written)));
        }
      }
    }
    List<Allocation> all = allocations.values().stream().distinct().toList();
    persistentSize =
        pack(all.stream().filter(allocation -> allocation.lastStep() == steps.size()).toList(), 0);
    arenaSize =
        pack(
            all.stream().filter(allocation -> allocation.lastStep() < steps.size()).toList(),
            persistentSize);
  }

  long persistentSize() {
    return persistentSize;
  }

  long arenaSize() {
    return arenaSize;
  }

  BufferLocation locate(Node owner) {
    Allocation allocation = allocations.get(owner);
    return allocation == null
        ? new BufferLocation.InVariable(variableByValue.getOrDefault(owner, owner))
        : new BufferLocation.InArena(allocation.offset());
  }

  private boolean needsAllocation(Node node) {
    return !(node.op() instanceof Op.Variable
        || variableByValue.containsKey(node)
        || allocations.containsKey(node));
  }

  private void assign(Node node, Allocation allocation, int lastStep) {
    allocation.extendTo(lastStep);
    allocations.put(node, allocation);
  }

  // Overwriting a buffer at its last read saves memory, and the write hits a loaded cache line.
  private Optional<Allocation> findReusableAllocation(Step step, int index, Node written) {
    if (!(step instanceof Step.Fused fused && fused.covers(written))) {
      return Optional.empty();
    }
    return fused.reads().stream()
        .filter(fused::covers)
        .flatMap(read -> Stream.ofNullable(allocations.get(Aliasing.findOwner(read))))
        .filter(allocation -> allocation.lastStep() == index)
        .findFirst();
  }

  private static Allocation allocate(Node node, int firstStep) {
    return new Allocation(
        Math.ceilDiv((long) node.shape().size(), ALIGNMENT) * ALIGNMENT, firstStep);
  }

  private static long pack(List<Allocation> group, long start) {
    return Allocation.pack(group, start, Long.MAX_VALUE);
  }
}

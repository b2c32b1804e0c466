package rectiflow.core.backend.tornado;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * A kernel with its arguments.
 *
 * @param segments the memory that is passed as the kernel's arrays
 * @param table the base address of each slot, for each row of each branch
 */
record Launch(
    Kernel kernel,
    List<Integer> segments,
    List<Integer> table,
    String description,
    double flops,
    double bytes) {
  /** The location of a buffer: the index of a segment of memory, and an offset in floats. */
  record Address(int segment, int offset) {}

  static Launch create(List<TaskCode> tasks, Function<Buffer, Address> locate) {
    record Key(KernelBody body, List<Integer> arrayOfSlot) {}
    List<Integer> segments =
        tasks.stream()
            .flatMap(task -> task.slots().stream())
            .map(slot -> locate.apply(slot.buffer()).segment)
            .distinct()
            .toList();
    Map<Key, List<TaskCode>> rows = new LinkedHashMap<>();
    for (TaskCode task : tasks) {
      List<Integer> arrays =
          task.slots().stream()
              .map(slot -> segments.indexOf(locate.apply(slot.buffer()).segment))
              .toList();
      rows.computeIfAbsent(new Key(task.body(), arrays), _ -> new ArrayList<>()).add(task);
    }
    List<Kernel.Branch> branches =
        rows.entrySet().stream()
            .map(entry ->
                new Kernel.Branch(
                    entry.getKey().body, entry.getKey().arrayOfSlot, entry.getValue().size()))
            .toList();
    List<Integer> table =
        rows.values().stream()
            .flatMap(List::stream)
            .flatMap(task -> task.slots().stream())
            .map(slot -> locate.apply(slot.buffer()).offset + slot.offset())
            .toList();
    return new Launch(
        new Kernel(branches, segments.size()),
        segments,
        table,
        describe(tasks),
        tasks.stream().mapToDouble(TaskCode::flops).sum(),
        tasks.stream().mapToDouble(TaskCode::bytes).sum());
  }

  private static String describe(List<TaskCode> tasks) {
    String largest =
        tasks.stream()
            .sorted(Comparator.comparingDouble(task -> -task.estimateCost()))
            .limit(2)
            .map(TaskCode::description)
            .collect(Collectors.joining(" + "));
    return tasks.size() > 2 ? "%s + %d more".formatted(largest, tasks.size() - 2) : largest;
  }
}

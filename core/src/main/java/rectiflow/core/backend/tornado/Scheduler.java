package rectiflow.core.backend.tornado;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Packs independent tasks into launches by list scheduling. Each launch takes the ready task with
 * the longest path to the end. Other large tasks join it and fill the device, while small ones are
 * deferred, so that bias gradients and the optimizer share a few launches at the end.
 */
final class Scheduler {
  private static final double SMALL_COST = 2 << 20;

  /** The bodies of one launch compile on one thread. */
  private static final int MAX_ELEMENTWISE_BODIES = 16;

  private static final int MAX_GEMM_BODIES = 6;

  private Scheduler() {}

  /** Returns the tasks of each launch, in the order of their blocks. */
  static List<List<TaskCode>> schedule(Fusion fusion) {
    List<Task> tasks = fusion.tasks();
    List<TaskCode> generated =
        tasks.parallelStream()
            .map(task -> TaskCode.generate(task, buffer -> fusion.isNeededOutside(task, buffer)))
            .toList();
    Map<Task, TaskCode> codes = new HashMap<>();
    IntStream.range(0, tasks.size()).forEach(i -> codes.put(tasks.get(i), generated.get(i)));
    Map<Task, Integer> heights = new HashMap<>();
    for (Task task : tasks.stream().sorted(Comparator.comparingInt(each -> -each.level)).toList()) {
      int height = heights.computeIfAbsent(task, _ -> 0);
      task.dependencies.forEach(dependency -> heights.merge(dependency, height + 1, Math::max));
    }
    Set<Task> pending =
        tasks.stream()
            .sorted(Comparator.comparingInt(task -> -heights.getOrDefault(task, 0)))
            .collect(Collectors.toCollection(LinkedHashSet::new));
    List<List<TaskCode>> launches = new ArrayList<>();
    while (!pending.isEmpty()) {
      List<Task> ready =
          pending.stream()
              .filter(task -> task.dependencies.stream().noneMatch(pending::contains))
              .toList();
      List<TaskCode> launch = new ArrayList<>();
      for (Task task : ready) {
        TaskCode code = Objects.requireNonNull(codes.get(task));
        boolean isCritical = Objects.equals(heights.get(task), heights.get(ready.getFirst()));
        if (launch.isEmpty() || canJoin(launch, code, isCritical)) {
          launch.add(code);
          pending.remove(task);
        }
      }
      // The longest blocks start first, and short ones fill the gaps at the end.
      launch.sort(
          Comparator.comparingDouble(code -> -code.estimateCost() / code.body().blockCount()));
      launches.add(launch);
    }
    return launches;
  }

  private static boolean canJoin(List<TaskCode> launch, TaskCode code, boolean isCritical) {
    TaskCode first = launch.getFirst();
    if (first.body().threadCount() != code.body().threadCount()) {
      return false;
    }
    List<KernelBody> bodies = launch.stream().map(TaskCode::body).distinct().toList();
    int maxBodies = first.flops() > 0 ? MAX_GEMM_BODIES : MAX_ELEMENTWISE_BODIES;
    return bodies.contains(code.body())
        || (bodies.size() < maxBodies
            && (isCritical
                || first.estimateCost() < SMALL_COST
                || code.estimateCost() >= SMALL_COST));
  }
}

package rectiflow.core.backend.tornado;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Collects tasks in program order and tracks their dependencies. A pass joins the task that it
 * depends on if all its other dependencies are on lower levels, so fusion never delays a task.
 */
final class Fusion {
  private final List<Task> tasks = new ArrayList<>();
  private final Map<Buffer, Set<Task>> writers = new HashMap<>();
  private final Map<Buffer, Set<Task>> readers = new HashMap<>();

  /** The tasks in order of creation. */
  List<Task> tasks() {
    return List.copyOf(tasks);
  }

  void add(Task task) {
    link(task, findDependencies(task.streamReads(), task.streamWrites()));
    tasks.add(task);
  }

  void add(Pass pass) {
    // A sum of stored values can run separately, so that the stores can go into a GEMM's epilogue.
    List<Pass.Store> plain = pass.stores().stream().filter(store -> !store.isReduction()).toList();
    Map<Integer, Access> stored =
        plain.stream()
            .collect(Collectors.toMap(Pass.Store::value, Pass.Store::target, (first, _) -> first));
    List<Pass.Store> reductions = pass.getReductions();
    if (reductions.isEmpty()
        || !reductions.stream().allMatch(store -> stored.containsKey(store.value()))) {
      fuse(pass);
      return;
    }
    fuse(pass.withStores(plain));
    fuse(
        new Pass(
            pass.size(),
            reductions.stream()
                .map(store -> Objects.requireNonNull(stored.get(store.value())))
                .toList(),
            List.of(),
            IntStream.range(0, reductions.size())
                .mapToObj(i ->
                    new Pass.Store(i, reductions.get(i).target(), reductions.get(i).reduction()))
                .toList()));
  }

  /** Whether a buffer must reach memory because it outlives the run, or another task reads it. */
  boolean isNeededOutside(Task writer, Buffer buffer) {
    return buffer.kind() != Buffer.Kind.TEMPORARY
        || readers.getOrDefault(buffer, Set.of()).stream()
            .anyMatch(reader -> !reader.equals(writer));
  }

  private void fuse(Pass pass) {
    Set<Task> dependencies =
        findDependencies(pass.reads().stream(), pass.stores().stream().map(Pass.Store::target));
    int level = dependencies.stream().mapToInt(task -> task.level).max().orElse(0);
    List<Task> latest = dependencies.stream().filter(task -> task.level == level).toList();
    boolean joins = latest.size() == 1 && latest.getFirst().accepts(pass);
    Task task = joins ? latest.getFirst() : new MapReduceTask(pass.size());
    if (!joins) {
      tasks.add(task);
    }
    List<Pass> remaining = task.add(pass);
    dependencies.remove(task);
    link(task, dependencies);
    remaining.forEach(this::fuse);
  }

  /** Only variables are overwritten; any other buffer's writers fill disjoint parts of it. */
  private Set<Task> findDependencies(Stream<Access> reads, Stream<Access> writes) {
    Set<Task> found = new LinkedHashSet<>();
    reads.forEach(read -> found.addAll(writers.getOrDefault(read.buffer(), Set.of())));
    writes.forEach(write -> found.addAll(readers.getOrDefault(write.buffer(), Set.of())));
    return found;
  }

  private void link(Task task, Set<Task> dependencies) {
    task.dependencies.addAll(dependencies);
    dependencies.forEach(dependency -> task.level = Math.max(task.level, dependency.level + 1));
    task.streamReads()
        .forEach(
            read -> readers.computeIfAbsent(read.buffer(), _ -> new LinkedHashSet<>()).add(task));
    task.streamWrites()
        .forEach(
            write -> writers.computeIfAbsent(write.buffer(), _ -> new LinkedHashSet<>()).add(task));
  }
}

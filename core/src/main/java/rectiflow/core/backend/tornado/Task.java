package rectiflow.core.backend.tornado;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Work that becomes one {@link KernelBody}, with the passes that have been fused into it. */
abstract class Task {
  /** Bounds the parameters and the bytecode of a body. */
  private static final int MAX_ACCESSES = 96;

  private static final int MAX_INSTRUCTIONS = 128;

  final Set<Task> dependencies = new LinkedHashSet<>();
  final List<Pass> passes = new ArrayList<>();

  /** The buffers of reductions that a later task completes. */
  final Set<Buffer> partials = new HashSet<>();

  /** The length of the longest chain of dependencies. */
  int level;

  /** The reads and writes that belong to no pass. */
  final List<Access> operands = new ArrayList<>();

  final List<Access> results = new ArrayList<>();

  /** Whether a pass that depends on this task can run in the same thread blocks. */
  abstract boolean accepts(Pass pass);

  /** Adds an accepted pass, and returns the passes that must run later to complete it. */
  List<Pass> add(Pass pass) {
    return append(pass, _ -> Optional.empty());
  }

  /** Adds a pass, replacing the stores for which {@code defer} gives a remainder. */
  final List<Pass> append(Pass pass, Function<Pass.Store, Optional<Remainder>> defer) {
    List<Pass.Store> stores = new ArrayList<>();
    List<Remainder> remainders = new ArrayList<>();
    for (Pass.Store store : pass.stores()) {
      Optional<Remainder> remainder = defer.apply(store);
      stores.add(remainder.map(Remainder::local).orElse(store));
      remainder.ifPresent(remainders::add);
    }
    remainders.forEach(rest -> partials.add(rest.local().target().buffer()));
    passes.add(pass.withStores(stores));
    return Remainder.complete(remainders);
  }

  /** Generates the body, which need not write the buffers that {@code isNeeded} rejects. */
  abstract KernelBuilder generate(Predicate<Buffer> isNeeded);

  /** The name of its rows in a profile. */
  abstract String describe();

  /** The arithmetic of its matrix products. */
  double countFlops() {
    return 0;
  }

  final Stream<Access> streamReads() {
    return Stream.concat(operands.stream(), passes.stream().flatMap(pass -> pass.reads().stream()));
  }

  final Stream<Access> streamWrites() {
    return Stream.concat(
        results.stream(),
        passes.stream().flatMap(pass -> pass.stores().stream()).map(Pass.Store::target));
  }

  final boolean writes(Buffer buffer) {
    return streamWrites().anyMatch(access -> access.buffer().equals(buffer));
  }

  /** Whether the pass fits the limits, and overwrites nothing that other threads may still read. */
  final boolean canAppend(Pass pass) {
    Set<Buffer> read = streamReads().map(Access::buffer).collect(Collectors.toSet());
    return streamReads().count() + streamWrites().count() + pass.reads().size() <= MAX_ACCESSES
        && passes.stream().mapToInt(each -> each.instructions().size()).sum()
                + pass.instructions().size()
            <= MAX_INSTRUCTIONS
        && pass.reads().stream().noneMatch(each -> partials.contains(each.buffer()))
        && pass.stores().stream().noneMatch(store -> read.contains(store.target().buffer()));
  }

  /** Whether each element that the pass reads from this task was computed by the same thread. */
  final boolean readsOwnElements(Pass pass) {
    Set<Access> written = streamWrites().collect(Collectors.toSet());
    return pass.reads().stream().allMatch(read -> written.contains(read) || !writes(read.buffer()));
  }
}

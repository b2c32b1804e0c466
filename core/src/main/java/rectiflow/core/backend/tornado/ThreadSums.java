package rectiflow.core.backend.tornado;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** One thread's running values for the reductions of some passes, at {@code width} kept indices. */
final class ThreadSums {
  private final KernelBuilder builder;
  private final Map<Pass.Store, List<Operand.Local>> sums = new LinkedHashMap<>();

  ThreadSums(KernelBuilder builder, List<Pass> passes, int width) {
    this.builder = builder;
    for (Pass pass : passes) {
      for (Pass.Store store : pass.getReductions()) {
        sums.put(
            store,
            Stream.generate(() -> builder.copy(DeviceOps.getIdentity(store.reduction())))
                .limit(width)
                .toList());
      }
    }
  }

  /** A vector that runs along the reduced axis goes into a single sum. */
  void accumulate(Pass.Store store, List<Operand> values, BranchCondition isValid) {
    List<Operand.Local> targets = Objects.requireNonNull(sums.get(store));
    for (int i = 0; i < values.size(); i++) {
      Operand.Local target = targets.get(i % targets.size());
      Operand term =
          new DeviceOps(builder)
              .select(isValid, values.get(i), DeviceOps.getIdentity(store.reduction()));
      builder.assign(target, DeviceOps.getCombiner(store.reduction()), target, term);
    }
  }

  List<Pass.Store> getReductions() {
    return List.copyOf(sums.keySet());
  }

  List<Operand> getValues(Pass.Store store) {
    return List.copyOf(Objects.requireNonNull(sums.get(store)));
  }
}

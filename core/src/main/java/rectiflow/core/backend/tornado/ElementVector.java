package rectiflow.core.backend.tornado;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** The registers that one thread holds for one or four consecutive indices of a domain. */
final class ElementVector {
  private final KernelBuilder builder;
  private final Memory memory;
  private final Element element;
  private final int width;
  private final Map<Access, List<Operand>> values = new HashMap<>();

  /** Loads are unconditional, so the index must be in bounds even where it is not valid. */
  ElementVector(KernelBuilder builder, Element element, int width) {
    this.builder = builder;
    this.element = element;
    this.width = width;
    memory = new Memory(builder);
  }

  /** Makes a value available without a load. */
  void define(Access access, List<Operand> value) {
    values.put(access, value);
  }

  /**
   * Loads what these passes read from memory. The device's compiler cannot move loads above stores,
   * so doing this for several vectors first keeps more loads in flight.
   */
  void preload(List<Pass> passes) {
    Set<Access> computed = new HashSet<>();
    for (Pass pass : passes) {
      pass.reads().stream().filter(access -> !computed.contains(access)).forEach(this::read);
      pass.stores().forEach(store -> computed.add(store.target()));
    }
  }

  /** Runs a pass, adding the values of its reductions to {@code sums}. */
  void run(Pass pass, Predicate<Buffer> isStored, ThreadSums sums) {
    List<List<Operand>> results = pass.evaluate(new DeviceOps(builder), width, this::read);
    for (Pass.Store store : pass.stores()) {
      if (store.isReduction()) {
        sums.accumulate(store, results.get(store.value()), element.isValid());
      } else {
        write(store.target(), results.get(store.value()), isStored);
      }
    }
  }

  void write(Access target, List<Operand> value, Predicate<Buffer> isStored) {
    define(target, value);
    if (isStored.test(target.buffer())) {
      builder.runIf(element.isValid(), () -> memory.store(target, element.index(), value));
    }
  }

  private List<Operand> read(Access access) {
    return values.computeIfAbsent(access, _ -> memory.load(access, element.index(), width));
  }
}

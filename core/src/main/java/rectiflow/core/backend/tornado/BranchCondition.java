package rectiflow.core.backend.tornado;

import java.util.List;
import java.util.stream.Stream;

/** A conjunction of comparisons, each in the form "this value is not negative". */
record BranchCondition(List<IntValue> nonNegatives) {
  static final BranchCondition TRUE = new BranchCondition(List.of());

  static BranchCondition ofNonNegative(IntValue value) {
    return value.getMin() >= 0 ? TRUE : new BranchCondition(List.of(value));
  }

  BranchCondition and(BranchCondition other) {
    return new BranchCondition(
        Stream.concat(nonNegatives.stream(), other.nonNegatives.stream()).toList());
  }

  boolean isAlwaysTrue() {
    return nonNegatives.isEmpty();
  }

  boolean isAlwaysFalse() {
    return nonNegatives.stream().anyMatch(value -> value.getMax() < 0);
  }
}

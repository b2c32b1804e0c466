package rectiflow.core.backend.tornado;

import java.util.Comparator;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.commons.math3.util.ArithmeticUtils;

/**
 * An index in a kernel: a linear combination of locals whose ranges are known. The ranges remove
 * most divisions and bounds checks, so that generators can write index arithmetic the plain way.
 */
final class IntValue {
  private record Atom(Operand.Local local, long min, long max) {}

  /** Older locals come first, so loop-invariant partial sums are shared and can be hoisted. */
  private static final Comparator<Atom> BY_AGE = Comparator.comparingInt(atom -> atom.local.id());

  private final KernelBuilder builder;
  private final SortedMap<Atom, Integer> terms = new TreeMap<>(BY_AGE);
  private final int constant;

  private IntValue(KernelBuilder builder, int constant) {
    this.builder = builder;
    this.constant = constant;
  }

  static IntValue of(KernelBuilder builder, int value) {
    return new IntValue(builder, value);
  }

  static IntValue of(KernelBuilder builder, Operand.Local local, long min, long max) {
    IntValue value = new IntValue(builder, min == max ? (int) min : 0);
    if (min != max) {
      value.terms.put(new Atom(local, min, max), 1);
    }
    return value;
  }

  IntValue plus(int number) {
    return plus(of(builder, number));
  }

  IntValue plus(IntValue other) {
    IntValue sum = new IntValue(builder, constant + other.constant);
    sum.terms.putAll(terms);
    other.terms.forEach((atom, factor) -> sum.terms.merge(atom, factor, Integer::sum));
    sum.terms.values().removeIf(factor -> factor == 0);
    return sum;
  }

  IntValue minus(IntValue other) {
    return plus(other.times(-1));
  }

  IntValue times(int number) {
    IntValue product = new IntValue(builder, constant * number);
    if (number != 0) {
      terms.forEach((atom, factor) -> product.terms.put(atom, factor * number));
    }
    return product;
  }

  /** The quotient of a value that is not negative. */
  IntValue dividedBy(int divisor) {
    return divide(divisor).quotient;
  }

  /** The remainder of a value that is not negative. */
  IntValue modulo(int divisor) {
    return divide(divisor).remainder;
  }

  IntValue atMost(int limit) {
    if (getMax() <= limit) {
      return this;
    }
    return getMin() >= limit
        ? of(builder, limit)
        : of(
            builder,
            builder.compute(Operation.INT_MIN, toOperand(), Operand.of(limit)),
            getMin(),
            limit);
  }

  /** The same value, inside a branch that has excluded negative ones. */
  IntValue assumeNonNegative() {
    return of(builder, builder.copy(toOperand()), 0, getMax());
  }

  BranchCondition isBelow(int limit) {
    return BranchCondition.ofNonNegative(times(-1).plus(limit - 1));
  }

  BranchCondition isAtLeast(int limit) {
    return BranchCondition.ofNonNegative(plus(-limit));
  }

  BranchCondition isWithin(int size) {
    return isAtLeast(0).and(isBelow(size));
  }

  boolean isConstant(int value) {
    return terms.isEmpty() && constant == value;
  }

  boolean isMultipleOf(int number) {
    return constant % number == 0
        && terms.values().stream().allMatch(factor -> factor % number == 0);
  }

  long getMin() {
    return -times(-1).getMax();
  }

  long getMax() {
    long max = constant;
    for (Map.Entry<Atom, Integer> term : terms.entrySet()) {
      max += term.getValue() * (term.getValue() > 0 ? term.getKey().max : term.getKey().min);
    }
    return max;
  }

  /** Generates the sum. The constant comes last, where it becomes an immediate offset. */
  Operand toOperand() {
    Operand sum = null;
    for (Map.Entry<Atom, Integer> term : terms.entrySet()) {
      Operand local = term.getKey().local;
      Operand product =
          term.getValue() == 1
              ? local
              : builder.compute(Operation.INT_MULTIPLY, local, Operand.of(term.getValue()));
      sum = sum == null ? product : builder.compute(Operation.INT_ADD, sum, product);
    }
    if (sum == null) {
      return Operand.of(constant);
    }
    return constant == 0 ? sum : builder.compute(Operation.INT_ADD, sum, Operand.of(constant));
  }

  private record Division(IntValue quotient, IntValue remainder) {}

  /** Writes this as quotient x divisor + remainder, moving only the terms that divide exactly. */
  private Division splitMultiples(int divisor) {
    IntValue quotient = new IntValue(builder, Math.floorDiv(constant, divisor));
    IntValue remainder = new IntValue(builder, Math.floorMod(constant, divisor));
    terms.forEach((atom, factor) -> {
      if (factor % divisor == 0) {
        quotient.terms.put(atom, factor / divisor);
      } else {
        remainder.terms.put(atom, factor);
      }
    });
    return new Division(quotient, remainder);
  }

  private Division divide(int divisor) {
    Division split = splitMultiples(divisor);
    IntValue rest = split.remainder;
    if (rest.isWithin(divisor).isAlwaysTrue()) {
      return split;
    }
    if (rest.getMin() < 0) {
      return generateDivision(divisor);
    }
    // In (4 x + 1) / 12, the low part cannot carry, so the quotient is x / 3.
    for (int factor : rest.terms.values()) {
      int common = ArithmeticUtils.gcd(factor, divisor);
      Division scaled = rest.splitMultiples(common);
      if (common > 1 && scaled.remainder.isWithin(common).isAlwaysTrue()) {
        Division high = scaled.quotient.divide(divisor / common);
        return new Division(
            split.quotient.plus(high.quotient),
            high.remainder.times(common).plus(scaled.remainder));
      }
    }
    Division generated = rest.generateDivision(divisor);
    return new Division(split.quotient.plus(generated.quotient), generated.remainder);
  }

  private Division generateDivision(int divisor) {
    Operand value = toOperand();
    Operand.Local quotient;
    Operand.Local remainder;
    if (Integer.bitCount(divisor) == 1) {
      quotient =
          builder.compute(
              Operation.SHIFT_RIGHT_UNSIGNED,
              value,
              Operand.of(Integer.numberOfTrailingZeros(divisor)));
      remainder = builder.compute(Operation.AND, value, Operand.of(divisor - 1));
    } else {
      // The mask lets the device's compiler use its shorter sequence for unsigned division.
      Operand unsigned = builder.compute(Operation.AND, value, Operand.of(Integer.MAX_VALUE));
      quotient = builder.compute(Operation.INT_DIVIDE, unsigned, Operand.of(divisor));
      remainder =
          builder.compute(
              Operation.INT_ADD,
              value,
              builder.compute(Operation.INT_MULTIPLY, quotient, Operand.of(-divisor)));
    }
    return new Division(
        of(builder, quotient, Math.max(0, getMin()) / divisor, getMax() / divisor),
        of(builder, remainder, 0, divisor - 1));
  }
}

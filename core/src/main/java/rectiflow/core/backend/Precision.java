package rectiflow.core.backend;

import java.util.Locale;
import java.util.stream.Stream;
import rectiflow.core.InvalidInputException;

/**
 * The lowest precision to which the operands of convolutions and matrix products may be rounded.
 * Sums, all other ops, weights and optimizer state are always fp32. A device without tensor cores
 * multiplies in fp32 at every setting.
 */
public enum Precision {
  /** 23 mantissa bits. */
  FP32,
  /** 10 mantissa bits; the default. */
  TF32,
  /** 7 mantissa bits. */
  BF16;

  /** The precision that {@link #toString} gives this name. */
  public static Precision parse(String name) {
    return Stream.of(values())
        .filter(precision -> precision.toString().equals(name))
        .findFirst()
        .orElseThrow(() ->
            new InvalidInputException("precision must be fp32, tf32 or bf16, got '%s'", name));
  }

  /** The name in lower case. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}

package rectiflow.core.backend.common;

/**
 * The hash that generates random numbers on a device. It uses only 32-bit integer operations, which
 * are fast on a GPU.
 */
public final class Hash {
  // The multipliers of MurmurHash3's finalizer.
  public static final int FIRST_MULTIPLIER = 0x85EBCA6B;
  public static final int SECOND_MULTIPLIER = 0xC2B2AE35;

  /** The number of floats in [1, 2). */
  private static final float MANTISSA_COUNT = 0x1p23f;

  private static final int ONE_BITS = 0x3F800000;

  private Hash() {}

  /** Hashes two numbers in [0, 1) to a uniform pseudorandom number in [0, 1). */
  public static float of(float x, float y) {
    return ((mixBits(mixBits(computeBitsOfOnePlus(x)) + computeBitsOfOnePlus(y)) >> 9) & 0x7FFFFF)
        / MANTISSA_COUNT;
  }

  private static int computeBitsOfOnePlus(float x) {
    return (int) ((1 + x) * MANTISSA_COUNT) + (ONE_BITS - (int) MANTISSA_COUNT);
  }

  // The masks turn signed shifts into unsigned ones.
  private static int mixBits(int value) {
    int bits = (value ^ ((value >> 16) & 0xFFFF)) * FIRST_MULTIPLIER;
    bits = (bits ^ ((bits >> 13) & 0x7FFFF)) * SECOND_MULTIPLIER;
    return bits ^ ((bits >> 16) & 0xFFFF);
  }
}

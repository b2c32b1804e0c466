package rectiflow.core.random;

/**
 * Random numbers that are a pure function of a seed, a purpose and a position. Nothing depends on
 * the order of calls, on the batch size, or on which thread or process calls. No method allocates.
 */
public final class RandomStream {
  private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;
  private static final int FEISTEL_ROUND_COUNT = 8;

  private final long key;

  private RandomStream(long key) {
    this.key = key;
  }

  /** The stream for one purpose, such as "noise". Different purposes are independent. */
  public static RandomStream of(long seed, String purpose) {
    long key = hash(0, seed);
    for (int i = 0; i < purpose.length(); i++) {
      key = hash(key, purpose.charAt(i));
    }
    return new RandomStream(key);
  }

  /** 64 random bits. */
  public long bits(long position) {
    return hash(key, position);
  }

  /** A number that is uniform on [0, 1). */
  public float uniform(long position) {
    return (bits(position) >>> 40) * 0x1p-24f;
  }

  /** A standard normal number: the first that {@link #fillNormal} gives for this position. */
  public float normal(long position) {
    long point = samplePointInDisc(bits(position), 0);
    return (float) (unpackX(point) * computePolarFactor(point));
  }

  /** Writes {@code count} standard normal numbers, all belonging to one position. */
  public void fillNormal(long position, float[] values, int offset, int count) {
    long positionKey = bits(position);
    for (int i = 0; i < count; i += 2) {
      long point = samplePointInDisc(positionKey, i);
      double factor = computePolarFactor(point);
      values[offset + i] = (float) (unpackX(point) * factor);
      if (i + 1 < count) {
        values[offset + i + 1] = (float) (unpackY(point) * factor);
      }
    }
  }

  /**
   * An element of an infinite sequence of permutations of 0 to {@code size - 1}: each epoch of
   * {@code size} positions contains every index once.
   */
  public int shuffled(long position, int size) {
    long shuffleKey = bits(position / size);
    // A Feistel network permutes a power of four; cycle walking restricts it to the range.
    int halfBits =
        Math.max(3, Math.ceilDiv(Integer.SIZE - Integer.numberOfLeadingZeros(size - 1), 2));
    long mask = (1L << halfBits) - 1;
    long index = position % size;
    do {
      for (long round = 0; round < FEISTEL_ROUND_COUNT; round++) {
        long low = index & mask;
        long high = (index >>> halfBits) ^ (hash(shuffleKey, (round << 32) | low) & mask);
        index = (low << halfBits) | high;
      }
    } while (index >= size);
    return (int) index;
  }

  // Marsaglia's polar method, with a point's two coordinates packed into one long.
  private static long samplePointInDisc(long key, int counter) {
    long point = hash(key, counter);
    while (computeSquaredRadius(point) >= 1) {
      point = hash(point, counter);
    }
    return point;
  }

  private static double computePolarFactor(long point) {
    double squared = computeSquaredRadius(point);
    return Math.sqrt(-2 * Math.log(squared) / squared);
  }

  private static double computeSquaredRadius(long point) {
    return unpackX(point) * unpackX(point) + unpackY(point) * unpackY(point);
  }

  private static double unpackX(long point) {
    return ((point >> 32) + 0.5) * 0x1p-31;
  }

  private static double unpackY(long point) {
    return ((int) point + 0.5) * 0x1p-31;
  }

  // Output number `counter` of the SplitMix64 generator that starts at `key`.
  private static long hash(long key, long counter) {
    long bits = key + (counter + 1) * GOLDEN_RATIO;
    bits = (bits ^ (bits >>> 30)) * 0xBF58476D1CE4E5B9L;
    bits = (bits ^ (bits >>> 27)) * 0x94D049BB133111EBL;
    return bits ^ (bits >>> 31);
  }
}

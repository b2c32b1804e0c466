package rectiflow.core.backend.cpu.simd;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.management.ManagementFactory;
import java.nio.ByteOrder;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;

/** CPU features and raw memory access, as constants that the JIT compiler folds. */
public final class Simd {
  /** The widest supported species, unless a test overrides the width. */
  public static final VectorSpecies<Float> FLOATS =
      VectorSpecies.of(
          float.class,
          VectorShape.forBitSize(
              Integer.getInteger(
                  "rectiflow.vectorBits",
                  Math.min(512, FloatVector.SPECIES_PREFERRED.vectorBitSize()))));

  static final VectorSpecies<Integer> INTS = FLOATS.withLanes(int.class);

  public static final int LANES = FLOATS.length();
  public static final int VECTOR_BYTES = FLOATS.vectorByteSize();

  /** Whether the vectors are wider than the processor's. */
  static final boolean IS_EMULATED = LANES > FloatVector.SPECIES_PREFERRED.length();

  /** The whole address space. A constant segment needs no bounds or liveness lookup in a loop. */
  @SuppressWarnings("restricted")
  public static final MemorySegment ADDRESS_SPACE = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

  public static final ByteOrder ORDER = ByteOrder.nativeOrder();
  public static final ValueLayout.OfFloat SCALAR = ValueLayout.JAVA_FLOAT_UNALIGNED;

  /** Without the instruction, Java emulates a fused multiply-add with BigDecimal. */
  public static final boolean HAS_FMA =
      Boolean.parseBoolean(
          ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
              .getVMOption("UseFMA")
              .getValue());

  /** AVX-512 and Arm have 32 vector registers; AVX2 and SSE have 16. */
  public static final boolean HAS_32_REGISTERS =
      LANES == 16 || "aarch64".equals(System.getProperty("os.arch"));

  private static final int FLOATS_PER_CACHE_LINE = 16;

  private Simd() {}

  /** Converts an address or a stride from floats to bytes. */
  static long toBytes(long floats) {
    return maskAddress(floats * Float.BYTES);
  }

  /**
   * Leaves every valid address unchanged, but proves to the JIT compiler that it and small sums of
   * such addresses are within {@link #ADDRESS_SPACE}, which eliminates bounds checks.
   */
  public static long maskAddress(long bytes) {
    return bytes & ((1L << 60) - 1);
  }

  /**
   * The byte offset of the vector at {@code column}. The last vector is shifted back to end with
   * the row.
   */
  static long computeVectorOffset(int column, int columns) {
    return (long) Math.min(column, columns - LANES) * Float.BYTES;
  }

  public static float load(long address) {
    return ADDRESS_SPACE.get(SCALAR, toBytes(address));
  }

  public static void store(long address, float value) {
    ADDRESS_SPACE.set(SCALAR, toBytes(address), value);
  }

  public static int roundUp(int value, int multiple) {
    return Math.ceilDiv(value, multiple) * multiple;
  }

  /**
   * A stride for rows of {@code length}: an odd number of cache lines, so that rows map to all
   * cache sets.
   */
  public static int computeRowStride(int length) {
    return (Math.ceilDiv(length, FLOATS_PER_CACHE_LINE) | 1) * FLOATS_PER_CACHE_LINE;
  }
}

package rectiflow.core.backend.tornado;

import rectiflow.core.backend.Precision;

/**
 * What the planner knows about a device.
 *
 * @param maxBufferSize the floats in the largest allocation
 * @param maxSharedSize the floats of shared memory that one block may use
 * @param hasTensorCores whether it has NVIDIA's TF32 and bf16 {@code mma}, and {@code cp.async}
 */
record DeviceLimits(
    long memoryBytes,
    int maxBufferSize,
    int maxSharedSize,
    int multiprocessorCount,
    boolean hasTensorCores) {
  /** Indices are ints, and a block's last threads may count a little past the end of a buffer. */
  static final int MAX_BUFFER_SIZE = Integer.MAX_VALUE - (1 << 24) + 1;

  /** Every GPU with these tensor cores lets a block opt in to 99 KB. */
  static final int TENSOR_CORE_SHARED_SIZE = 99 * 1024 / Float.BYTES;

  /** The precision in which the device multiplies when {@code requested} is allowed. */
  Precision resolvePrecision(Precision requested) {
    return hasTensorCores ? requested : Precision.FP32;
  }
}

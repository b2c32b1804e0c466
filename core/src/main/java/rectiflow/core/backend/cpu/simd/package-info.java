/**
 * CPU features, raw memory access, and the generator and JIT warmup of vector kernels. Internal to
 * core.
 */
@NullMarked
package rectiflow.core.backend.cpu.simd;

import org.jspecify.annotations.NullMarked;

/** Convolutions as im2col and GEMM, and batched GEMM. Internal to core. */
@NullMarked
package rectiflow.core.backend.cpu.conv;

import org.jspecify.annotations.NullMarked;

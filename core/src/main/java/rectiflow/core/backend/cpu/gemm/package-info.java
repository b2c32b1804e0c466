/** GEMM on cache-resident matrices, and its register-blocked micro-kernels. Internal to core. */
@NullMarked
package rectiflow.core.backend.cpu.gemm;

import org.jspecify.annotations.NullMarked;

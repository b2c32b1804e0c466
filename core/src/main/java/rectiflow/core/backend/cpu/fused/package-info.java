/**
 * Fused elementwise steps and reductions, interpreted or compiled to vector kernels. Internal to
 * core.
 */
@NullMarked
package rectiflow.core.backend.cpu.fused;

import org.jspecify.annotations.NullMarked;

/**
 * The backend that runs as TornadoVM task graphs.
 *
 * <p>{@code TaskLowering} and {@code Fusion} turn a plan into tasks, each task generates a {@code
 * KernelBody}, {@code Scheduler} packs them into launches, and {@code KernelClass} writes each as
 * bytecode. None of that needs a TornadoVM class. The task graphs are in {@code src/tornado}, which
 * is compiled only in builds that include TornadoVM.
 */
@NullMarked
package rectiflow.core.backend.tornado;

import org.jspecify.annotations.NullMarked;

/**
 * Parallel jobs, with their range partitions, workspace memory, worker pool and profiler. Internal
 * to core.
 */
@NullMarked
package rectiflow.core.backend.cpu.runtime;

import org.jspecify.annotations.NullMarked;

/** Lowers a graph to fused steps with statically assigned memory. */
@NullMarked
package rectiflow.core.plan;

import org.jspecify.annotations.NullMarked;

/** Training objectives and losses. Noise is at time 0 and data at time 1. */
@NullMarked
package rectiflow.flows.objective;

import org.jspecify.annotations.NullMarked;

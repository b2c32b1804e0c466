/** Integrates a network's velocity field in batches. */
@NullMarked
package rectiflow.flows.sample;

import org.jspecify.annotations.NullMarked;

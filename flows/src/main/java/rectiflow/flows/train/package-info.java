/** The graph and the state of a training step, from an immutable specification. */
@NullMarked
package rectiflow.flows.train;

import org.jspecify.annotations.NullMarked;

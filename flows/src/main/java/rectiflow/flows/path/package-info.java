/** Probability paths from the source, at time 0, to the data, at time 1. */
@NullMarked
package rectiflow.flows.path;

import org.jspecify.annotations.NullMarked;

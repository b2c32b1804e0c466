/** Couplings of source points with examples: independent, paired and optimal transport. */
@NullMarked
package rectiflow.flows.coupling;

import org.jspecify.annotations.NullMarked;

/** Scores a flow's samples against real data, by number of function evaluations. */
@NullMarked
package rectiflow.flows.eval;

import org.jspecify.annotations.NullMarked;

/** ODE and SDE solvers that integrate a velocity field over t in [0, 1]. */
@NullMarked
package rectiflow.flows.solver;

import org.jspecify.annotations.NullMarked;

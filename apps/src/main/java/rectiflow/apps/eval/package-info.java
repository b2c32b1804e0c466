/** Evaluates a stored run, and formats the result. */
@NullMarked
package rectiflow.apps.eval;

import org.jspecify.annotations.NullMarked;

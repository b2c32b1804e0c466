/** Jobs that train into a run directory: a new run, a resumed run, reflow and distillation. */
@NullMarked
package rectiflow.apps.train;

import org.jspecify.annotations.NullMarked;

/** The files of a run directory, and the model that they hold. */
@NullMarked
package rectiflow.apps.run;

import org.jspecify.annotations.NullMarked;

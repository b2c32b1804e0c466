/** Resolves a name or a path to a dataset. */
@NullMarked
package rectiflow.apps.data.load;

import org.jspecify.annotations.NullMarked;

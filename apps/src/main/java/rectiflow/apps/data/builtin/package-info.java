/** The synthetic and downloadable datasets. */
@NullMarked
package rectiflow.apps.data.builtin;

import org.jspecify.annotations.NullMarked;

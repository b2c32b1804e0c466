/** Progress display and text formatting for a terminal. */
@NullMarked
package rectiflow.apps.terminal;

import org.jspecify.annotations.NullMarked;

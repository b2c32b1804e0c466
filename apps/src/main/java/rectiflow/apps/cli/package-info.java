/** The commands and their options. */
@NullMarked
package rectiflow.apps.cli;

import org.jspecify.annotations.NullMarked;

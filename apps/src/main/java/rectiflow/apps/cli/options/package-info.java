/** The option groups that commands share. */
@NullMarked
package rectiflow.apps.cli.options;

import org.jspecify.annotations.NullMarked;

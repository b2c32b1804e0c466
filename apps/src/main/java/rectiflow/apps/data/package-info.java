/** A loaded dataset with its splits and schema, and the options for loading one. */
@NullMarked
package rectiflow.apps.data;

import org.jspecify.annotations.NullMarked;

/** Reads and writes CSV tables. */
@NullMarked
package rectiflow.apps.data.table;

import org.jspecify.annotations.NullMarked;

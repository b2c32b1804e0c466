/** What every other package shares. */
@NullMarked
package rectiflow.core;

import org.jspecify.annotations.NullMarked;

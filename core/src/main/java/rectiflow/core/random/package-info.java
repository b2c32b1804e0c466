/** Counter-based random numbers. */
@NullMarked
package rectiflow.core.random;

import org.jspecify.annotations.NullMarked;

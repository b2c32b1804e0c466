/** Reverse-mode differentiation, from graph to graph. */
@NullMarked
package rectiflow.core.autodiff;

import org.jspecify.annotations.NullMarked;

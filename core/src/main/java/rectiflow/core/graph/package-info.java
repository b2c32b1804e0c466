/** The static graph of immutable, shape-checked ops that describes a computation. */
@NullMarked
package rectiflow.core.graph;

import org.jspecify.annotations.NullMarked;

/** A network's weights on the host, and the files that hold them. */
@NullMarked
package rectiflow.nn.weights;

import org.jspecify.annotations.NullMarked;

/** Parameters, and the layers that build graphs from them. */
@NullMarked
package rectiflow.nn.layer;

import org.jspecify.annotations.NullMarked;

/** Shapes, and float tensors on the Java heap. */
@NullMarked
package rectiflow.core.tensor;

import org.jspecify.annotations.NullMarked;

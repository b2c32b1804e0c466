/** Reads NumPy, IDX and CIFAR-10 arrays. */
@NullMarked
package rectiflow.apps.data.array;

import org.jspecify.annotations.NullMarked;

/** Atomic writes, memory-mapped reads and the cache of decoded data. */
@NullMarked
package rectiflow.apps.io;

import org.jspecify.annotations.NullMarked;

/**
 * The multithreaded backend on the Vector API.
 *
 * <p>Addresses, strides and counts are all in floats. Only the innermost loops convert them to
 * bytes. Those loops call the Vector API directly and never pass a vector to another method: where
 * the JIT compiler does not inline such a call, it silently allocates every vector on the heap.
 */
@NullMarked
package rectiflow.core.backend.cpu;

import org.jspecify.annotations.NullMarked;

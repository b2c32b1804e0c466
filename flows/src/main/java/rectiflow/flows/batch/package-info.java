/** Assembles training batches from a dataset, and prefetches them. */
@NullMarked
package rectiflow.flows.batch;

import org.jspecify.annotations.NullMarked;

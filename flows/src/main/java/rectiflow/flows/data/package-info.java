/** Datasets, source distributions and normalization. */
@NullMarked
package rectiflow.flows.data;

import org.jspecify.annotations.NullMarked;

/** Metrics of sample quality, likelihood and trajectory geometry. */
@NullMarked
package rectiflow.flows.metric;

import org.jspecify.annotations.NullMarked;

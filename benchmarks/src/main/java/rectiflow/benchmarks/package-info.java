/** JMH benchmarks, and the side-by-side run against PyTorch. */
@NullMarked
package rectiflow.benchmarks;

import org.jspecify.annotations.NullMarked;

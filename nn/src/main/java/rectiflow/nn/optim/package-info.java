/** Optimizers, as graphs that run on the device, and learning-rate schedules. */
@NullMarked
package rectiflow.nn.optim;

import org.jspecify.annotations.NullMarked;

/** Winograd convolutions: forward, backward-data and backward-weights. Internal to core. */
@NullMarked
package rectiflow.core.backend.cpu.winograd;

import org.jspecify.annotations.NullMarked;

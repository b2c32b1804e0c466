/**
 * Memory management and sessions for the backends that compute in host memory. Internal to core.
 */
@NullMarked
package rectiflow.core.backend.host;

import org.jspecify.annotations.NullMarked;

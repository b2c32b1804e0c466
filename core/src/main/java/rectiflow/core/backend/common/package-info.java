/**
 * The argument checks and the definitions of elementwise ops that all backends share. Internal to
 * core.
 */
@NullMarked
package rectiflow.core.backend.common;

import org.jspecify.annotations.NullMarked;

/** The backend of plain loops, against which the others are tested. */
@NullMarked
package rectiflow.core.backend.reference;

import org.jspecify.annotations.NullMarked;

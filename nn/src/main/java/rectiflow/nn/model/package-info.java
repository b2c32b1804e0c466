/** Networks that predict a velocity. */
@NullMarked
package rectiflow.nn.model;

import org.jspecify.annotations.NullMarked;

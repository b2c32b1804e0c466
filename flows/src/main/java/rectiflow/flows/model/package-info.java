/** A model's formulation and sampling defaults, and their serialized form. */
@NullMarked
package rectiflow.flows.model;

import org.jspecify.annotations.NullMarked;

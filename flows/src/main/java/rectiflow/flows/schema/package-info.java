/** What a model's values mean: example shape, class names and table columns. */
@NullMarked
package rectiflow.flows.schema;

import org.jspecify.annotations.NullMarked;

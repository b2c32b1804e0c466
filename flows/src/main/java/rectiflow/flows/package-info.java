/** Training and sampling of flow models. Start at {@link rectiflow.flows.Flow}. */
@NullMarked
package rectiflow.flows;

import org.jspecify.annotations.NullMarked;

/** What runs graphs. Nothing above this package knows which backend it has. */
@NullMarked
package rectiflow.core.backend;

import org.jspecify.annotations.NullMarked;

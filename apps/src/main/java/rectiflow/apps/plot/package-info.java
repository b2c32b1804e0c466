/** Renders samples and charts as images. */
@NullMarked
package rectiflow.apps.plot;

import org.jspecify.annotations.NullMarked;

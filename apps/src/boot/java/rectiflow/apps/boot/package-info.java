/** The jar's entry point, which is compiled for old Java versions too. */
@NullMarked
package rectiflow.apps.boot;

import org.jspecify.annotations.NullMarked;

/** Decodes and resizes image files and directories. */
@NullMarked
package rectiflow.apps.data.image;

import org.jspecify.annotations.NullMarked;

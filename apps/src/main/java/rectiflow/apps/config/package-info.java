/** The contents of a run's config.json, and its migrations. */
@NullMarked
package rectiflow.apps.config;

import org.jspecify.annotations.NullMarked;

/** Writes a run's previews and its HTML report. */
@NullMarked
package rectiflow.apps.report;

import org.jspecify.annotations.NullMarked;

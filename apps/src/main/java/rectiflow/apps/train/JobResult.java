package rectiflow.apps.train;

import rectiflow.apps.config.RunConfig;
import rectiflow.apps.run.RunDirectory;

/**
 * The outcome of a job.
 *
 * @param run the run directory
 * @param config its config
 * @param exitStatus 0 if the budget was used up, or else the status of the signal that stopped it
 */
public record JobResult(RunDirectory run, RunConfig config, int exitStatus) {}

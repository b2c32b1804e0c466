package rectiflow.apps.config;

import rectiflow.core.backend.Precision;

/**
 * The backend that a run is trained on, with its threads in each process, and the process count.
 */
public record ComputeConfig(
    String backend, Precision precision, int threadCount, int processCount) {}

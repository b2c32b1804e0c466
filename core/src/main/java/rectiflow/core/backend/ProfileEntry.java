package rectiflow.core.backend;

/**
 * The accumulated cost of one kind of step.
 *
 * @param op a description of the step and its shapes
 * @param runCount the number of runs
 * @param seconds their total time
 * @param flops their nominal floating-point operations, including any that the algorithm avoids
 * @param bytes the total bytes read and written
 */
public record ProfileEntry(String op, long runCount, double seconds, double flops, double bytes) {}

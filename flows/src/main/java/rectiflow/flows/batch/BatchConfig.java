package rectiflow.flows.batch;

import rectiflow.flows.objective.Times;

/**
 * How training batches are assembled.
 *
 * @param size the examples in a step
 * @param microBatchSize the most examples in memory at once
 * @param couplingSize the examples in each transport problem
 * @param flip whether images are mirrored horizontally with probability 1/2
 * @param times the distribution of training times
 * @param labelDropout the probability of dropping an example's condition
 * @param seed the seed of the initial weights, the data order, the noise and the times
 */
public record BatchConfig(
    int size,
    int microBatchSize,
    int couplingSize,
    boolean flip,
    Times times,
    double labelDropout,
    long seed) {}

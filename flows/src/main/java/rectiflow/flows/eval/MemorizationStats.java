package rectiflow.flows.eval;

import rectiflow.core.tensor.Tensor;

/**
 * Median distances to the nearest training example, as root mean squares of pixels.
 *
 * @param sampleDistance that of samples
 * @param heldOutDistance that of held-out examples
 * @param samples the samples that are closest to a training example, and then some arbitrary ones
 * @param neighbors the nearest training example of each
 */
public record MemorizationStats(
    double sampleDistance, double heldOutDistance, Tensor samples, Tensor neighbors) {}

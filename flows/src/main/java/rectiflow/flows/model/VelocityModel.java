package rectiflow.flows.model;

import rectiflow.core.backend.Backend;
import rectiflow.nn.model.Network;
import rectiflow.nn.weights.Weights;

/** A network with its weights and their meaning, on a backend. */
public record VelocityModel(
    Network network, Weights weights, Formulation formulation, Backend backend) {
  /**
   * The default inference batch size. On a CPU, activations stay in the cache; on any device, small
   * examples still saturate it.
   */
  public int getDefaultBatchSize() {
    int scale = backend.isGpu() ? 16 : 1;
    return Math.clamp(scale * 16_384 / network.shape().size(), 32, scale * 1024);
  }
}

package rectiflow.flows.train;

import java.util.Optional;
import java.util.function.DoubleUnaryOperator;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.batch.BatchConfig;
import rectiflow.flows.batch.Communicator;
import rectiflow.flows.batch.Shard;
import rectiflow.flows.model.FlowMetadata;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.model.SamplingConfig;
import rectiflow.flows.schema.Schema;
import rectiflow.nn.model.Network;
import rectiflow.nn.weights.Weights;

/**
 * The immutable settings of a training, with every default resolved.
 *
 * @param timeWeight the loss weight at each time, if it is not 1
 * @param initialWeights the weights to start from, if they are not random
 * @param loaderThreadCount the threads that prefetch batches
 */
public record TrainingSpec(
    Network network,
    Schema schema,
    Formulation formulation,
    SamplingConfig sampling,
    BatchConfig batch,
    OptimizationConfig optimization,
    Optional<DoubleUnaryOperator> timeWeight,
    Optional<Weights> initialWeights,
    Communicator communicator,
    int loaderThreadCount) {
  /** Checks that every process has work. */
  public TrainingSpec {
    if (batch.size() < communicator.size()) {
      throw new InvalidInputException(
          "the batch needs an example for each of the %d processes, but got %d",
          communicator.size(), batch.size());
    }
  }

  /** This process's shard of each batch. */
  public Shard getShard() {
    return communicator.getShard(batch.size());
  }

  /** The metadata of the model that it trains. */
  public FlowMetadata describeModel() {
    return FlowMetadata.describe(network, schema, formulation, sampling);
  }
}

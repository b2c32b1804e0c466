package rectiflow.apps.train;

import java.util.Locale;
import java.util.OptionalInt;
import rectiflow.apps.config.RunConfig;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Backend;
import rectiflow.flows.Training;
import rectiflow.flows.model.CustomParts;
import rectiflow.flows.model.NetworkConfig;
import rectiflow.flows.schema.Schema;
import rectiflow.flows.train.MemoryEstimator;

/** Finds the options with which a training that is too large would fit in memory. */
final class MemoryAdvice {
  private MemoryAdvice() {}

  static String suggestOptions(RunConfig config, Backend backend) {
    NetworkConfig network = config.model().network();
    for (int width = network.width(); width >= 1; width = Integer.highestOneBit(width - 1)) {
      OptionalInt size = findMaxMicroBatchSize(config, network.withWidth(width), backend);
      if (size.isPresent() && width == network.width()) {
        return String.format(
            Locale.ROOT,
            "a batch of %d fits, and so does this one with --micro-batch %1$d",
            size.getAsInt());
      }
      if (size.isPresent()) {
        return "no batch fits this network, but --width "
            + width
            + " fits"
            + (size.getAsInt() < config.training().batch().microBatchSize()
                ? " with --micro-batch " + size.getAsInt()
                : "");
      }
    }
    return "no batch or width fits; use smaller examples or a smaller --coupling-batch";
  }

  private static OptionalInt findMaxMicroBatchSize(
      RunConfig config, NetworkConfig network, Backend backend) {
    Schema schema = config.model().schema();
    try {
      Training training =
          config.createTraining(
              network.create(schema.shape(), schema.classNames().size()), CustomParts.NONE);
      return MemoryEstimator.findMaxMicroBatchSize(training.resolve(backend), backend);
    } catch (InvalidInputException _) {
      // The network does not exist at this width.
      return OptionalInt.empty();
    }
  }
}

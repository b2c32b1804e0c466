package rectiflow.apps.eval;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import rectiflow.apps.config.Checksum;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.io.AtomicFile;
import rectiflow.apps.run.ProgressListener;
import rectiflow.apps.terminal.ProgressBar;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Backend;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.metric.FeatureArchitecture;
import rectiflow.flows.metric.FeatureNetwork;
import rectiflow.flows.model.EnumNames;
import rectiflow.nn.weights.Safetensors;

/** Caches one feature network for each dataset and architecture, so that scores are comparable. */
record FeatureCache(Path directory, ProgressBar progress) {
  /** Part of each file's name. Increment it when an architecture or its training changes. */
  private static final int VERSION = 1;

  /** The cached network for {@code data}, or else a new one that is trained on {@code examples}. */
  FeatureNetwork getOrTrain(
      DatasetBundle data, Dataset examples, FeatureArchitecture architecture, Backend backend) {
    Path file =
        directory.resolve(
            String.format(
                Locale.ROOT,
                "%s-%d-%s-%d.safetensors",
                Checksum.of(data),
                examples.size(),
                EnumNames.format(architecture),
                VERSION));
    if (Files.isRegularFile(file)) {
      try {
        return new FeatureNetwork(
            architecture,
            examples.shape(),
            FeatureNetwork.countClasses(examples),
            Safetensors.read(file));
      } catch (IOException | InvalidInputException _) {
        progress.printLine(file + " is corrupt or unreadable");
      }
    }
    progress.printLine("Training the feature network, once for this data");
    FeatureNetwork network =
        FeatureNetwork.train(
            architecture, examples, backend, new ProgressListener(progress, "feature network"));
    try {
      Files.createDirectories(directory);
      AtomicFile.writeSynced(file, out -> Safetensors.write(network.weights(), out));
    } catch (IOException _) {
      progress.printLine(
          "Cannot cache it in " + directory + "; set RECTIFLOW_CACHE to a writable directory");
    }
    return network;
  }
}

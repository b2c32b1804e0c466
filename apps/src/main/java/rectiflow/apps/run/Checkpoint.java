package rectiflow.apps.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import rectiflow.apps.config.Checksum;
import rectiflow.apps.config.ConfigJson;
import rectiflow.apps.config.ConfigTree;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.io.AtomicFile;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.model.FlowMetadata;
import rectiflow.nn.weights.Safetensors;
import rectiflow.nn.weights.Weights;

/**
 * A trainer's state in one file, with its run's config and a checksum of both.
 *
 * @param state what the trainer restores
 * @param config the config under which it was trained
 * @param pendingLoss the losses since the last line of the metrics
 */
public record Checkpoint(Weights state, RunConfig config, MetricsLog.PendingLoss pendingLoss) {
  private static final String VERSION_KEY = "format_version";
  private static final String CONFIG_KEY = "config";
  private static final String PENDING_LOSS_KEY = "unlogged";
  private static final String CHECKSUM_KEY = "checksum";

  /** The checksum of a checkpoint that was read from a file. */
  public String getChecksum() {
    return state.metadata().getOrDefault(CHECKSUM_KEY, "");
  }

  /** Replaces the run's checkpoint atomically. */
  public void write(RunDirectory run) throws IOException {
    Map<String, String> metadata = new HashMap<>(state.metadata());
    metadata.put(VERSION_KEY, Integer.toString(FlowMetadata.FORMAT_VERSION));
    metadata.put(CONFIG_KEY, ConfigJson.MAPPER.writeValueAsString(config));
    metadata.put(PENDING_LOSS_KEY, ConfigJson.MAPPER.writeValueAsString(pendingLoss));
    metadata.put(CHECKSUM_KEY, Checksum.of(state.withMetadata(metadata)));
    AtomicFile.writeSynced(
        run.resolve(RunFile.CHECKPOINT),
        out -> Safetensors.write(state.withMetadata(metadata), out));
  }

  /** Reads the run's checkpoint, which must match its config; empty before the first. */
  public static Optional<Checkpoint> read(RunDirectory run, RunConfig config) throws IOException {
    Path file = run.resolve(RunFile.CHECKPOINT);
    if (!Files.exists(file)) {
      // The model is written after the checkpoint, and restarting would overwrite it.
      if (run.contains(RunFile.MODEL)) {
        throw createError(run, config, "missing");
      }
      return Optional.empty();
    }
    Weights stored;
    try {
      stored = Safetensors.read(file);
    } catch (InvalidInputException _) {
      throw createError(run, config, "truncated or corrupt");
    }
    Map<String, String> metadata = new HashMap<>(stored.metadata());
    String version = metadata.getOrDefault(VERSION_KEY, "");
    if (version.matches("[0-9]{1,9}")) {
      FlowMetadata.checkVersion(file, Integer.parseInt(version));
    }
    String expectedChecksum = metadata.remove(CHECKSUM_KEY);
    if (!Checksum.of(stored.withMetadata(metadata)).equals(expectedChecksum)) {
      throw createError(run, config, "corrupt: its checksum is wrong");
    }
    Checkpoint checkpoint =
        new Checkpoint(
            stored,
            ConfigJson.parse(metadata.getOrDefault(CONFIG_KEY, "").getBytes(UTF_8), file),
            ConfigJson.MAPPER.readValue(
                metadata.get(PENDING_LOSS_KEY), MetricsLog.PendingLoss.class));
    Map<String, String> expected = ConfigTree.getImmutableSettings(checkpoint.config);
    Optional<String> key = ConfigTree.findDifference(expected, config);
    if (key.isPresent()) {
      throw new InvalidInputException(
          "%s is corrupt or was edited: the checkpoint was trained with '%s' set to '%.80s'; restore that value",
          run.resolve(RunFile.CONFIG), key.get(), String.valueOf(expected.get(key.get())));
    }
    return Optional.of(checkpoint);
  }

  private static InvalidInputException createError(
      RunDirectory run, RunConfig config, String problem) {
    return new InvalidInputException(
        "%s is %s; restore it from a backup, or %s",
        run.resolve(RunFile.CHECKPOINT), problem, run.formatRestartHint(config));
  }
}

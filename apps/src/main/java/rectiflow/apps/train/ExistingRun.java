package rectiflow.apps.train;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import rectiflow.apps.config.Checksum;
import rectiflow.apps.config.DataConfig;
import rectiflow.apps.config.Fingerprints;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LoadOptions;
import rectiflow.apps.data.load.DatasetResolver;
import rectiflow.apps.run.ModelData;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.RunFile;
import rectiflow.apps.terminal.ShellQuoting;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Budget;
import rectiflow.flows.Trainer;
import rectiflow.nn.weights.Safetensors;
import rectiflow.nn.weights.Weights;

/** A run as it is stored, which checks that what it is given again has not changed. */
public record ExistingRun(RunDirectory directory, RunConfig config) {
  /** Throws unless an {@code option} that determines the weights has its stored value. */
  public void requireUnchanged(String option, String value, Optional<String> storedValue) {
    if (!storedValue.equals(Optional.of(value))) {
      throw new InvalidInputException(
          "--resume keeps the run's own settings%s; leave %s out, or %s",
          storedValue.map(text -> ", and its " + option + " is '" + text + "'").orElse(""),
          option,
          directory.formatRestartHint(config));
    }
  }

  /** Reads the data as the run first did, from its stored paths or from new ones. */
  TrainingData reloadData(
      DatasetResolver resolver, @Nullable String newName, @Nullable String newSource)
      throws IOException {
    DataConfig stored = config.data();
    ModelData reader = new ModelData(config.model(), stored, resolver);
    DatasetBundle data = load(resolver, "--data", stored.name(), newName, reader.getDataOptions());
    Optional<DatasetBundle> source =
        stored.source().isEmpty() && newSource == null
            ? Optional.empty()
            : Optional.of(
                load(resolver, "--source", stored.source(), newSource, reader.getSourceOptions()));
    TrainingData loaded =
        new TrainingData(data, source, stored.labelColumn())
            .alignPairs(config.model().flow().coupling());
    Fingerprints actual = loaded.describe().fingerprints();
    checkFingerprint(actual.data(), stored.fingerprints().data(), data.name());
    checkFingerprint(actual.source(), stored.fingerprints().source(), source.orElse(data).name());
    return loaded;
  }

  private DatasetBundle load(
      DatasetResolver resolver,
      String option,
      String storedName,
      @Nullable String newName,
      LoadOptions options)
      throws IOException {
    try {
      String name = requireNonNullElse(newName, storedName);
      return (name.equals(storedName) ? resolver.forStoredNames() : resolver).load(name, options);
    } catch (InvalidInputException exception) {
      throw new InvalidInputException(
          "the run's data has changed or moved; restore it, or give its new path with %s in train --resume %s: %s",
          option, ShellQuoting.quote(directory.path()), String.valueOf(exception.getMessage()));
    }
  }

  /** The initial weights, which a run needs until its first checkpoint. */
  Optional<Weights> readInitialWeights() throws IOException {
    String file = config.data().initialWeights();
    if (file.isEmpty() || directory.contains(RunFile.CHECKPOINT)) {
      return Optional.empty();
    }
    Weights weights = Safetensors.read(Path.of(file));
    checkFingerprint(Checksum.of(weights), config.data().fingerprints().init(), file);
    return Optional.of(weights);
  }

  private void checkFingerprint(String actual, String expected, String name) {
    if (!actual.equals(expected)) {
      throw new InvalidInputException(
          "%s has changed since the run began; restore it, or %s",
          name, directory.formatRestartHint(config));
    }
  }

  /** Writes the config that the run continues with, once its trainer is at the checkpoint. */
  void updateConfig(RunConfig updated, Trainer trainer, double pairSeconds) throws IOException {
    Budget.Limit storedLength = config.training().length();
    if (updated.training().length().equals(storedLength)) {
      directory.writeConfig(updated);
      return;
    }
    if (trainer.isFinished()) {
      throw new InvalidInputException(
          "a budget counts from the start of the run, which has had %,d steps, %.2f epochs and %.2f minutes; give a larger one",
          trainer.steps(),
          trainer.epochs(),
          (pairSeconds + trainer.seconds()) * config.pairs().roundCount() / 60);
    }
    directory.writeConfig(
        updated.withTraining(updated.training().withEarlierLength(storedLength, trainer.steps())));
  }
}

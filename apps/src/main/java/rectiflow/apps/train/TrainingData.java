package rectiflow.apps.train;

import java.io.IOException;
import java.util.Optional;
import rectiflow.apps.config.Checksum;
import rectiflow.apps.config.DataConfig;
import rectiflow.apps.config.Fingerprints;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.load.DatasetResolver;
import rectiflow.apps.data.table.TabularDataset;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.coupling.CouplingType;
import rectiflow.flows.schema.Schema;

/**
 * What a run trains on.
 *
 * @param data the dataset
 * @param source the source dataset, if samples do not start from noise
 * @param labelColumn a table's class column, even if its classes are ignored
 */
public record TrainingData(DatasetBundle data, Optional<DatasetBundle> source, String labelColumn) {
  /** Loads a run's data when its job starts. */
  @FunctionalInterface
  public interface Loader {
    /** Loads it, if possible in the layout of the initial weights' {@code schema}. */
    TrainingData load(DatasetResolver resolver, Optional<Schema> schema) throws IOException;
  }

  /** Paired tables stay aligned only if a row with missing cells is dropped from both. */
  TrainingData alignPairs(Coupling coupling) {
    return coupling.type() != CouplingType.PAIRED || source.isEmpty()
        ? this
        : new TrainingData(
            TabularDataset.alignWith(data, source.get()),
            Optional.of(TabularDataset.alignWith(source.get(), data)),
            labelColumn);
  }

  /** Reads all examples once, for their checksums. */
  DataConfig describe() {
    return new DataConfig(
        data.name(),
        labelColumn,
        source.map(DatasetBundle::name).orElse(""),
        source.orElse(data).tableSchema(),
        "",
        new Fingerprints(Checksum.of(data), source.map(Checksum::of).orElse(""), ""));
  }
}

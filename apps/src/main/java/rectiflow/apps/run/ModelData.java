package rectiflow.apps.run;

import java.io.IOException;
import rectiflow.apps.config.Checksum;
import rectiflow.apps.config.DataConfig;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LoadOptions;
import rectiflow.apps.data.load.DatasetResolver;
import rectiflow.apps.data.table.TabularDataset;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.coupling.CouplingType;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Source;
import rectiflow.flows.model.CustomParts;
import rectiflow.flows.model.FlowConfig;
import rectiflow.flows.model.FlowMetadata;
import rectiflow.flows.schema.Schema;
import rectiflow.flows.schema.TableSchema;

/** Reads datasets in the layout of an existing model: its columns, image size and classes. */
public record ModelData(FlowMetadata model, DataConfig config, DatasetResolver resolver) {
  /** The model's source dataset as a custom part, which is read at its first use. */
  public CustomParts createLazySource() {
    return config.source().isEmpty()
        ? CustomParts.NONE
        : CustomParts.NONE.withSource(Source.lazy(this::readSource));
  }

  /** The options that read the model's own dataset again. */
  public LoadOptions getDataOptions() {
    Schema schema = model.schema();
    return LoadOptions.like(
        schema.hasClasses() ? schema.table() : schema.table().withLabel(config.labelColumn()),
        schema.shape(),
        schema.hasClasses());
  }

  /** The options that read its source dataset again. */
  public LoadOptions getSourceOptions() {
    return LoadOptions.like(
        config.sourceSchema().withLabel(config.labelColumn()), model.schema().shape(), false);
  }

  /** Reads examples like the model's own. */
  public DatasetBundle readExamples(String name) throws IOException {
    return readTable(name, model.schema().table());
  }

  /** Reads start points: noise for the model's examples, or examples of its source. */
  public DatasetBundle readStartPoints(String name) throws IOException {
    boolean isNoise = model.flow().source() == FlowConfig.SourceType.GAUSSIAN;
    return readTable(name, isNoise ? config.sourceSchema().toNoiseSchema() : config.sourceSchema());
  }

  /** As {@link #readExamples}, but images keep their classes even if the model ignores them. */
  public DatasetBundle readLabeledExamples(String name) throws IOException {
    Schema schema = model.schema();
    if (!schema.describesImages()) {
      return readExamples(name);
    }
    try {
      return resolver.load(name, LoadOptions.like(schema.table(), schema.shape(), true));
    } catch (InvalidInputException exception) {
      if (schema.hasClasses()) {
        throw exception;
      }
      // Invalid classes may be why the model is unconditional.
      return resolver.load(name, LoadOptions.like(schema.table(), schema.shape(), false));
    }
  }

  /** A table must have the expected columns, in any order, or no column names at all. */
  private DatasetBundle readTable(String name, TableSchema columns) throws IOException {
    Schema schema = model.schema();
    String labelColumn =
        config.labelColumn().isEmpty() ? schema.table().label() : config.labelColumn();
    DatasetBundle data =
        resolver.load(
            name,
            LoadOptions.like(columns.withLabel(labelColumn), schema.shape(), schema.hasClasses()));
    data.tableSchema().requireCompatible(columns, name);
    return data;
  }

  /** As {@link #readLabeledExamples}, for the model's own dataset, which must be unchanged. */
  public DatasetBundle readTrainingData() throws IOException {
    DatasetBundle data =
        new ModelData(model, config, resolver.forStoredNames()).readLabeledExamples(config.name());
    DatasetBundle examples = model.schema().hasClasses() ? data : data.withoutLabels();
    checkFingerprint(
        isPaired() ? TabularDataset.alignWith(examples, loadSource()) : examples,
        config.fingerprints().data());
    return data;
  }

  private Dataset readSource() {
    try {
      DatasetBundle source = loadSource();
      if (!isPaired()) {
        return checkFingerprint(source, config.fingerprints().source());
      }
      if (!model.schema().hasClasses()
          && Checksum.of(source).equals(config.fingerprints().source())) {
        return source.train();
      }
      // The data determines which rows of a paired source were trained on, and their classes.
      DatasetBundle data = resolver.forStoredNames().load(config.name(), getDataOptions());
      return checkFingerprint(
              TabularDataset.alignWith(source, data), config.fingerprints().source())
          .withLabelsOf(
              checkFingerprint(
                  TabularDataset.alignWith(data, source), config.fingerprints().data()));
    } catch (IOException | InvalidInputException exception) {
      throw new InvalidInputException(
          "this run's start points cannot be read; restore the data, give its new path to 'train --resume', or give 'sample' others with --from: %s",
          String.valueOf(exception.getMessage()));
    }
  }

  private DatasetBundle loadSource() throws IOException {
    DatasetBundle source = resolver.forStoredNames().load(config.source(), getSourceOptions());
    source.tableSchema().requireCompatible(config.sourceSchema(), config.source());
    return source;
  }

  private boolean isPaired() {
    return model.flow().coupling().type() == CouplingType.PAIRED;
  }

  private static Dataset checkFingerprint(DatasetBundle data, String expected) {
    if (!Checksum.of(data).equals(expected)) {
      throw new InvalidInputException("%s has changed since the run was trained", data.name());
    }
    return data.train();
  }
}

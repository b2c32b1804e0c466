package rectiflow.flows.model;

import rectiflow.core.InvalidInputException;
import rectiflow.flows.schema.Schema;
import rectiflow.nn.model.Network;

/**
 * Everything about a model except its tensors. The library and the command line store it in the
 * same form, in the metadata of a safetensors file.
 *
 * @param formatVersion the version of this form
 * @param network the architecture
 * @param schema the shapes, class names and columns
 * @param flow what the network's output means
 * @param sampling the sampling defaults
 */
public record FlowMetadata(
    int formatVersion,
    NetworkConfig network,
    Schema schema,
    FlowConfig flow,
    SamplingConfig sampling) {
  /** The format that this release writes, and the newest that it reads. */
  public static final int FORMAT_VERSION = 2;

  /** Metadata in the current format. */
  public FlowMetadata(
      NetworkConfig network, Schema schema, FlowConfig flow, SamplingConfig sampling) {
    this(FORMAT_VERSION, network, schema, flow, sampling);
  }

  /** Describes a model. */
  public static FlowMetadata describe(
      Network network, Schema schema, Formulation formulation, SamplingConfig sampling) {
    return new FlowMetadata(
        NetworkConfig.describe(network),
        schema,
        FlowConfig.describe(formulation, network.shape().size()),
        sampling);
  }

  /** Throws if a file's {@code version} is newer than this release. */
  public static void checkVersion(Object file, int version) {
    if (version > FORMAT_VERSION) {
      throw new InvalidInputException(
          "%s has the newer format version %d, and this Rectiflow reads up to %d; upgrade it",
          file, version, FORMAT_VERSION);
    }
  }

  /** Creates a built-in network. */
  public Network createNetwork() {
    return network.create(schema.shape(), schema.classNames().size());
  }
}

package rectiflow.flows;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Backend;
import rectiflow.flows.data.Source;
import rectiflow.flows.model.CustomParts;
import rectiflow.flows.model.FlowMetadata;
import rectiflow.flows.model.ModelFormat;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.schema.Schema;
import rectiflow.nn.model.Network;
import rectiflow.nn.weights.Safetensors;
import rectiflow.nn.weights.Weights;

/**
 * A flow as one self-describing safetensors file, which is also a run's {@code model.safetensors}.
 * A custom network, path or objective is code, and a source dataset is data, so the reader supplies
 * them.
 */
public final class FlowFile {
  private FlowFile() {}

  /**
   * Writes a new file.
   *
   * @throws java.nio.file.FileAlreadyExistsException if the file exists, since it is never replaced
   */
  public static void write(Flow flow, Path file) throws IOException {
    Weights weights = toWeights(flow);
    Files.createFile(file);
    try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file))) {
      Safetensors.write(weights, out);
    } catch (IOException exception) {
      // A partial file would block a retry.
      Files.deleteIfExists(file);
      throw exception;
    }
  }

  /** The content of a flow's file. */
  public static Weights toWeights(Flow flow) {
    return ModelFormat.attachMetadata(
        flow.weights(),
        FlowMetadata.describe(flow.network(), flow.schema(), flow.formulation(), flow.sampling()));
  }

  /** Reads a flow with a built-in network. */
  public static Flow read(Path file, Backend backend) throws IOException {
    return read(file, CustomParts.NONE, backend);
  }

  /** Reads a flow with this network. */
  public static Flow read(Path file, Network network, Backend backend) throws IOException {
    return read(file, CustomParts.NONE.withNetwork(network), backend);
  }

  /** Reads a flow that was trained on this path, from this source. */
  public static Flow read(Path file, Network network, FlowPath path, Source source, Backend backend)
      throws IOException {
    return read(
        file, CustomParts.NONE.withNetwork(network).withPath(path).withSource(source), backend);
  }

  /** Reads a flow with any custom parts. */
  public static Flow read(Path file, CustomParts parts, Backend backend) throws IOException {
    Weights weights = Safetensors.read(file);
    FlowMetadata metadata = readMetadata(weights, file);
    try {
      return assembleFlow(weights, metadata, parts, backend);
    } catch (InvalidInputException exception) {
      throw new InvalidInputException(
          "cannot load %s: %s", file, String.valueOf(exception.getMessage()));
    }
  }

  /** The metadata of weights from {@code file}, which must be a model file. */
  public static FlowMetadata readMetadata(Weights weights, Path file) {
    return ModelFormat.readMetadata(weights, file)
        .orElseThrow(() ->
            new InvalidInputException(
                "%s has no Rectiflow metadata; import other weights with train --init or Training.initialWeights",
                file));
  }

  /** Creates the flow that some metadata describes. */
  public static Flow assembleFlow(
      Weights weights, FlowMetadata metadata, CustomParts parts, Backend backend) {
    Network network = Objects.requireNonNullElseGet(parts.network(), metadata::createNetwork);
    return new Flow(
        network,
        weights,
        metadata.flow().create(parts, network.shape().size()),
        metadata.schema().hasNames() ? metadata.schema() : Schema.createUnnamed(network),
        metadata.sampling(),
        backend);
  }
}

package rectiflow.nn.weights;

import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Tensor;

/**
 * Named tensors in PyTorch's layouts: what a {@code state_dict} holds.
 *
 * @param tensors the tensors by name
 * @param integers the names of those that a file stores as integers
 * @param metadata the key-value pairs in the file's header
 */
public record Weights(
    Map<String, Tensor> tensors, Set<String> integers, Map<String, String> metadata) {
  /** Copies the collections, sorted by name so that equal weights give equal files. */
  public Weights {
    tensors = Collections.unmodifiableMap(new TreeMap<>(tensors));
    integers = Set.copyOf(integers);
    metadata = Collections.unmodifiableMap(new TreeMap<>(metadata));
  }

  /** The tensor with this name. */
  public Tensor get(String name) {
    Tensor tensor = tensors.get(name);
    if (tensor == null) {
      throw new InvalidInputException("missing tensor '%s' in weights", name);
    }
    return tensor;
  }

  /** The same tensors with other metadata. */
  public Weights withMetadata(Map<String, String> newMetadata) {
    return new Weights(tensors, integers, newMetadata);
  }
}

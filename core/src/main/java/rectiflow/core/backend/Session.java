package rectiflow.core.backend;

import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Tensor;

/** The values of variables on a device, and the programs that share them. */
public interface Session extends AutoCloseable {
  /** Plans a graph and prepares everything that running it needs. */
  Program compile(Graph graph);

  /** Sets a variable. */
  void write(Node variable, Tensor value);

  /** A variable's current value. */
  Tensor read(Node variable);

  /** Frees the memory of the variables and the programs. */
  @Override
  void close();
}

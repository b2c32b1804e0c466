package rectiflow.core.backend;

import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Tensor;

/** A compiled graph. Writing, running and reading into an array allocate nothing. */
public interface Program {
  /** Sets an input until it is set again. An input that the graph does not use is ignored. */
  void write(Node input, float[] values);

  /** Computes the outputs and updates the variables. */
  void run();

  /**
   * Runs, and calls {@code writeNextInputs} to set inputs for later runs. A GPU calls it on another
   * thread during the run, so that uploads take no time between runs. It may call only {@link
   * #write}.
   */
  default void run(Runnable writeNextInputs) {
    run();
    writeNextInputs.run();
  }

  /** Copies out an output of the last run. */
  void read(Node output, float[] values);

  /** An output of the last run. */
  default Tensor read(Node output) {
    return Tensor.build(output.shape(), values -> read(output, values));
  }
}

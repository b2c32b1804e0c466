package rectiflow.core.backend.common;

import rectiflow.core.InvalidInputException;
import rectiflow.core.MemoryLimitException;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;
import rectiflow.core.tensor.Shape;

/** The argument checks that all backends share. */
public final class Preconditions {
  private Preconditions() {}

  /** Throws unless the node is a variable of this shape. */
  public static void requireVariable(Node node, Shape shape) {
    if (!(node.op() instanceof Op.Variable) || !node.shape().equals(shape)) {
      throw new InvalidInputException("%s is not a variable of %s", node, shape);
    }
  }

  /** Throws unless the node is an input of this many values. */
  public static void requireInput(Node node, float[] values) {
    if (!(node.op() instanceof Op.Input) || values.length != node.shape().size()) {
      throw new InvalidInputException("%s is not an input of %d values", node, values.length);
    }
  }

  /** Throws unless the node is one of the program's outputs, with this many values. */
  public static void requireOutput(boolean isOutput, Node node, float[] values) {
    if (!isOutput || values.length != node.shape().size()) {
      throw new InvalidInputException("%s is not an output of %d values", node, values.length);
    }
  }

  /**
   * Limits a program to two thirds of {@code memoryBytes}, so that sampling can run during
   * training.
   */
  public static void requireMemory(long neededBytes, long memoryBytes, String memoryName) {
    long allowed = memoryBytes / 3 * 2;
    if (neededBytes > allowed) {
      throw MemoryLimitException.of(neededBytes, allowed, memoryName);
    }
  }
}

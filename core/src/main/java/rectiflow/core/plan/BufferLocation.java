package rectiflow.core.plan;

import rectiflow.core.graph.Node;

/** The storage location of a node's value. */
public sealed interface BufferLocation {
  /** In the program's arena, at {@code offset} floats. */
  record InArena(long offset) implements BufferLocation {}

  /** In the buffer of a variable, which the session owns. */
  record InVariable(Node variable) implements BufferLocation {}
}

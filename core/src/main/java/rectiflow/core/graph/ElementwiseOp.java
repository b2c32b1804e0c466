package rectiflow.core.graph;

/** A unary or binary function that is applied to every element. */
public enum ElementwiseOp {
  COPY(1),
  /** A copy that gradients do not pass through. */
  DETACH(1),
  ADD(2),
  SUBTRACT(2),
  MULTIPLY(2),
  DIVIDE(2),
  MAXIMUM(2),
  /** 1 where the operands are equal, and 0 elsewhere. */
  EQUAL(2),
  /** Hashes two numbers in [0, 1) to a pseudorandom third. It passes no gradient. */
  HASH(2),
  SQRT(1),
  EXP(1),
  /** The natural logarithm. */
  LOG(1),
  TANH(1),
  SIN(1),
  COS(1),
  /** The exact GELU: x times the standard normal CDF of x. */
  GELU(1),
  GELU_DERIVATIVE(1),
  /** x times the sigmoid of x. */
  SILU(1),
  SILU_DERIVATIVE(1);

  private final int arity;

  ElementwiseOp(int arity) {
    this.arity = arity;
  }

  /** The number of operands. */
  public int arity() {
    return arity;
  }

  /** Whether the result equals the operand. */
  public boolean isIdentity() {
    return this == COPY || this == DETACH;
  }

  /** Whether recomputing it costs less than storing it. */
  public boolean isCheap() {
    return isIdentity() || this == ADD || this == SUBTRACT || this == MULTIPLY;
  }
}

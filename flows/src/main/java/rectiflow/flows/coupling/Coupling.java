package rectiflow.flows.coupling;

import rectiflow.core.InvalidInputException;

/**
 * How source points are paired with examples. Closer pairs give straighter flows.
 *
 * @param type the method
 * @param regularization Sinkhorn's entropic regularization; 0 for the other methods
 */
public record Coupling(CouplingType type, double regularization) {
  /** The largest coupling batch. Time grows faster than the square of its size. */
  public static final int MAX_POINTS = 16_384;

  /** Checks the regularization. */
  public Coupling {
    if (type == CouplingType.SINKHORN && !(regularization > 0 && Double.isFinite(regularization))) {
      throw new InvalidInputException(
          "Sinkhorn's regularization must be above 0, but got %s", regularization);
    }
    if (type != CouplingType.SINKHORN && regularization != 0) {
      throw new InvalidInputException(
          "only Sinkhorn coupling takes a regularization, but got %s", regularization);
    }
  }

  /** Pairs source points and examples independently. */
  public static Coupling independent() {
    return new Coupling(CouplingType.INDEPENDENT, 0);
  }

  /** Minibatch optimal transport under squared distance, within each class. */
  public static Coupling optimalTransport() {
    return new Coupling(CouplingType.OT, 0);
  }

  /** As {@link #optimalTransport}, but sampled from the entropically regularized plan. */
  public static Coupling sinkhorn(double regularization) {
    return new Coupling(CouplingType.SINKHORN, regularization);
  }

  /** Source point i with example i. */
  public static Coupling paired() {
    return new Coupling(CouplingType.PAIRED, 0);
  }

  /** Whether it solves a transport problem for each minibatch. */
  public boolean solvesTransport() {
    return type == CouplingType.OT || type == CouplingType.SINKHORN;
  }
}

package rectiflow.flows.sample;

import java.util.function.UnaryOperator;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.path.AffinePath;

/**
 * Inpainting by replacement. The network sees the known values on the path from their own start
 * point, and its velocity moves only the others.
 */
final class InpaintingConstraint {
  private final MaskedValues rows;
  private final AffinePath path;
  private final Node values;
  private final Node isKnown;
  private final Node start;
  private Tensor batchMask;

  InpaintingConstraint(MaskedValues rows, AffinePath path, Shape batchShape) {
    this.rows = rows;
    this.path = path;
    values = Node.variable(batchShape);
    isKnown = Node.variable(batchShape);
    start = Node.variable(batchShape);
    batchMask = rows.isKnown();
  }

  void startBatch(Tensor startPoints, UnaryOperator<Tensor> selectBatch, Session session) {
    batchMask = selectBatch.apply(rows.isKnown());
    session.write(isKnown, batchMask);
    session.write(values, selectBatch.apply(rows.values()));
    session.write(start, selectBatch.apply(startPoints));
  }

  /** The network's input, given the path's coefficients of the data and of the start point. */
  Node constrainState(Node state, Node dataCoefficient, Node startCoefficient) {
    return select(values.times(dataCoefficient).plus(start.times(startCoefficient)), state);
  }

  double getDataCoefficient(double time) {
    return path.a().applyAsDouble(time);
  }

  double getStartCoefficient(double time) {
    return path.s().applyAsDouble(time) / path.sourceScale();
  }

  /** In the state, known values move in a straight line, which every solver integrates exactly. */
  Node constrainVelocity(Node velocity) {
    return select(values.minus(start), velocity);
  }

  void maskNoise(float[] noise) {
    for (int i = 0; i < noise.length; i++) {
      noise[i] *= 1 - batchMask.get(i);
    }
  }

  private Node select(Node ifKnown, Node otherwise) {
    return ifKnown.times(isKnown).plus(otherwise.times(Node.constant(1).minus(isKnown)));
  }
}

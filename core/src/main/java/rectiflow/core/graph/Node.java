package rectiflow.core.graph;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.core.tensor.View;

/**
 * An immutable value in a graph: an op, its operands and a shape. Building a node computes nothing.
 * Nodes are equal only to themselves. Arithmetic broadcasts as in NumPy.
 */
public final class Node {
  private static final AtomicLong NEXT_SERIAL = new AtomicLong();

  private final long serial = NEXT_SERIAL.getAndIncrement();
  private final Op op;
  private final Shape shape;
  private final List<Node> operands;

  Node(Op op, Shape shape, List<Node> operands) {
    this.op = op;
    this.shape = shape;
    this.operands = List.copyOf(operands);
  }

  /** A value that the caller writes before running a program. */
  public static Node input(Shape shape) {
    return new Node(new Op.Input(), shape, List.of());
  }

  /** A value that persists on the device between runs, initially zero. */
  public static Node variable(Shape shape) {
    return new Node(new Op.Variable(), shape, List.of());
  }

  /** A constant tensor. */
  public static Node constant(Tensor value) {
    return new Node(new Op.Constant(value), value.shape(), List.of());
  }

  /** A constant scalar. */
  public static Node constant(double value) {
    return constant(Tensor.filled(Shape.SCALAR, (float) value));
  }

  /** Concatenates {@code nodes} along {@code axis}. */
  public static Node concat(int axis, List<Node> nodes) {
    Shape first = nodes.getFirst().shape;
    for (Node node : nodes) {
      if (!node.shape.with(axis, 1).equals(first.with(axis, 1))) {
        throw new InvalidInputException(
            "cannot concatenate %s and %s along axis %d", first, node.shape, axis);
      }
    }
    int length = nodes.stream().mapToInt(node -> node.shape.dim(axis)).sum();
    return new Node(new Op.Concat(first.axis(axis)), first.with(axis, length), nodes);
  }

  /** The roots and their ancestors in creation order, so operands precede their users. */
  public static List<Node> sortTopologically(Collection<Node> roots) {
    Set<Node> visited = new HashSet<>();
    Deque<Node> pending = new ArrayDeque<>(roots);
    while (!pending.isEmpty()) {
      Node node = pending.pop();
      if (visited.add(node)) {
        pending.addAll(node.operands);
      }
    }
    return visited.stream().sorted(Comparator.comparingLong(node -> node.serial)).toList();
  }

  /** What this node computes. */
  public Op op() {
    return op;
  }

  /** The shape of its value. */
  public Shape shape() {
    return shape;
  }

  /** The inputs of its op. */
  public List<Node> operands() {
    return operands;
  }

  /** The same op on {@code others}, which must have the shapes of the current operands. */
  public Node withOperands(List<Node> others) {
    if (!others.stream()
        .map(Node::shape)
        .toList()
        .equals(operands.stream().map(Node::shape).toList())) {
      throw new InvalidInputException("operands %s cannot replace %s", others, operands);
    }
    return new Node(op, shape, others);
  }

  /** Applies an elementwise op whose first operand is this node. */
  public Node apply(ElementwiseOp elementwiseOp, Node... others) {
    List<Node> all = Stream.concat(Stream.of(this), Arrays.stream(others)).toList();
    if (all.size() != elementwiseOp.arity()) {
      throw new InvalidInputException("%s takes %d operands", elementwiseOp, elementwiseOp.arity());
    }
    return new Node(new Op.Elementwise(elementwiseOp), shape.broadcast(all.getLast().shape), all);
  }

  /** The sum. */
  public Node plus(Node other) {
    return apply(ElementwiseOp.ADD, other);
  }

  /** Adds a number. */
  public Node plus(double number) {
    return plus(constant(number));
  }

  /** The difference. */
  public Node minus(Node other) {
    return apply(ElementwiseOp.SUBTRACT, other);
  }

  /** The elementwise product. */
  public Node times(Node other) {
    return apply(ElementwiseOp.MULTIPLY, other);
  }

  /** Multiplies by a number. */
  public Node times(double number) {
    return times(constant(number));
  }

  /** The elementwise quotient. */
  public Node over(Node other) {
    return apply(ElementwiseOp.DIVIDE, other);
  }

  /** Linear interpolation: {@code this + weight * (other - this)}. */
  public Node lerp(Node other, Node weight) {
    return plus(other.minus(this).times(weight));
  }

  /** Each element's square. */
  public Node square() {
    return times(this);
  }

  /** Each element's square root. */
  public Node sqrt() {
    return apply(ElementwiseOp.SQRT);
  }

  /** Each element's exponential. */
  public Node exp() {
    return apply(ElementwiseOp.EXP);
  }

  /** The elementwise natural logarithm: negative infinity at 0, and NaN below 0. */
  public Node log() {
    return apply(ElementwiseOp.LOG);
  }

  /** The elementwise hyperbolic tangent. */
  public Node tanh() {
    return apply(ElementwiseOp.TANH);
  }

  /** Each element's sine. */
  public Node sin() {
    return apply(ElementwiseOp.SIN);
  }

  /** Each element's cosine. */
  public Node cos() {
    return apply(ElementwiseOp.COS);
  }

  /** The exact GELU activation. */
  public Node gelu() {
    return apply(ElementwiseOp.GELU);
  }

  /** The SiLU activation. */
  public Node silu() {
    return apply(ElementwiseOp.SILU);
  }

  /** The same value, with no gradient flowing back through it. */
  public Node detach() {
    return apply(ElementwiseOp.DETACH);
  }

  /** Broadcasts this node to {@code target}. */
  public Node broadcastTo(Shape target) {
    Shape checked = View.of(shape).broadcastTo(target).shape();
    return checked.equals(shape)
        ? this
        : new Node(new Op.Elementwise(ElementwiseOp.COPY), checked, List.of(this));
  }

  /** Sums over the axes along which {@code target} broadcasts to this node's shape. */
  public Node sumTo(Shape target) {
    return reduce(ElementwiseOp.ADD, target);
  }

  /** The detached maximum over the axes that {@link #sumTo} reduces. */
  public Node maxTo(Shape target) {
    return reduce(ElementwiseOp.MAXIMUM, target).detach();
  }

  private Node reduce(ElementwiseOp reduction, Shape target) {
    if (!target.broadcast(shape).equals(shape)) {
      throw new InvalidInputException("cannot reduce %s to %s", shape, target);
    }
    return target.size() == shape.size()
        ? reshape(target)
        : new Node(new Op.Reduce(reduction), target, List.of(this));
  }

  /** The mean over the axes that {@link #sumTo} reduces. */
  public Node meanTo(Shape target) {
    Node sum = sumTo(target);
    return target.size() == shape.size() ? sum : sum.times((double) target.size() / shape.size());
  }

  /** The same elements with another shape. */
  public Node reshape(Shape other) {
    if (other.size() != shape.size()) {
      throw new InvalidInputException("cannot reshape %s to %s", shape, other);
    }
    return other.equals(shape) ? this : new Node(new Op.Reshape(), other, List.of(this));
  }

  /** Reorders the axes, as {@link Shape#permute} does. */
  public Node permute(int... order) {
    Shape permuted = shape.permute(order);
    int[] nonUnitAxes = Arrays.stream(order).filter(axis -> shape.dim(axis) > 1).toArray();
    if (Arrays.equals(nonUnitAxes, Arrays.stream(nonUnitAxes).sorted().toArray())) {
      return reshape(permuted);
    }
    return new Node(new Op.Permute(Arrays.stream(order).boxed().toList()), permuted, List.of(this));
  }

  /** Selects {@code length} indices of {@code axis}, from {@code start}. */
  public Node slice(int axis, int start, int length) {
    Shape sliced = View.of(shape).slice(axis, start, length).shape();
    return sliced.equals(shape)
        ? this
        : new Node(new Op.Slice(shape.axis(axis), start), sliced, List.of(this));
  }

  @Override
  public String toString() {
    return op + " " + shape;
  }
}

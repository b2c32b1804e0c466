package rectiflow.core.plan;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.Node;

/**
 * Recomputes an activation for the backward pass, instead of storing it from the forward pass. That
 * saves its memory where its input must be stored anyway.
 */
final class Rematerialization {
  private static final int MIN_ELEMENT_COUNT = 1 << 20;

  /**
   * If its readers do this many multiplications per element, recomputing it costs comparatively
   * little.
   */
  private static final int MIN_MULTIPLICATIONS_PER_ELEMENT = 512;

  private Rematerialization() {}

  static List<Step> rewrite(List<Step> original, Set<Node> results) {
    List<Step> steps = new ArrayList<>(original);
    for (Step step : original) {
      if (step instanceof Step.Fused fused
          && isActivation(fused)
          && !results.contains(fused.writes().getFirst())) {
        recompute(fused, steps);
      }
    }
    return steps;
  }

  private static boolean isActivation(Step.Fused step) {
    return step.domain().size() >= MIN_ELEMENT_COUNT
        && step.stores().size() == 1
        && step.covers(step.writes().getFirst())
        && step.reads().stream().filter(step::covers).count() == 1;
  }

  private static void recompute(Step.Fused step, List<Step> steps) {
    Node value = step.writes().getFirst();
    List<Integer> readers = findReaders(value, steps);
    List<Integer> backwardReaders =
        readers.stream().dropWhile(index -> !steps.get(index).isWeightGradient()).toList();
    Node input = step.reads().stream().filter(step::covers).findFirst().orElseThrow();
    if (backwardReaders.isEmpty()
        || backwardReaders.size() == readers.size()
        || backwardReaders.getFirst()
            == readers.get(readers.size() - backwardReaders.size() - 1) + 1
        || !backwardReaders.stream().map(steps::get).allMatch(Step::isWeightGradient)
        || findReaders(Aliasing.findOwner(input), steps).getLast() < backwardReaders.getLast()
        || !isWorthwhile(value.shape().size(), backwardReaders.stream().map(steps::get).toList())) {
      return;
    }
    // A separate node represents the second buffer.
    Node recomputed = value.apply(ElementwiseOp.COPY);
    UnaryOperator<Node> replace =
        read -> Aliasing.findOwner(read).equals(value) ? recomputed.reshape(read.shape()) : read;
    for (int index : backwardReaders) {
      Step.Convolve reader = (Step.Convolve) steps.get(index);
      steps.set(
          index,
          new Step.Convolve(
              reader.op(),
              replace.apply(reader.first()),
              replace.apply(reader.second()),
              reader.result()));
    }
    steps.add(
        backwardReaders.getFirst(),
        new Step.Fused(
            step.domain(),
            step.reads(),
            step.instructions(),
            List.of(new Step.Store(step.stores().getFirst().value(), recomputed))));
  }

  private static boolean isWorthwhile(int elementCount, List<Step> readers) {
    double multiplications =
        readers.stream()
            .mapToDouble(
                reader -> ((Step.Convolve) reader).op().convolution().countMultiplications())
            .sum();
    return multiplications / elementCount >= MIN_MULTIPLICATIONS_PER_ELEMENT;
  }

  private static List<Integer> findReaders(Node owner, List<Step> steps) {
    return IntStream.range(0, steps.size())
        .filter(index ->
            steps.get(index).reads().stream().map(Aliasing::findOwner).anyMatch(owner::equals))
        .boxed()
        .toList();
  }
}

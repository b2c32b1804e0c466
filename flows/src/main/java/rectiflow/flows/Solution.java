package rectiflow.flows;

import java.util.List;
import java.util.function.UnaryOperator;
import rectiflow.core.tensor.Tensor;

/**
 * The result of integrating a flow.
 *
 * @param states evenly spaced states, of which the last is the result
 * @param evaluations the largest number of function evaluations (NFE) of any example. With
 *     classifier-free guidance, one evaluation is two forward passes
 */
public record Solution(List<Tensor> states, int evaluations) {
  /** The last state. */
  public Tensor result() {
    return states.getLast();
  }

  Solution mapStates(UnaryOperator<Tensor> function) {
    return new Solution(states.stream().map(function).toList(), evaluations);
  }
}

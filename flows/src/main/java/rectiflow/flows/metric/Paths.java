package rectiflow.flows.metric;

import java.util.List;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.Solution;

/**
 * The geometry of a flow's trajectories, in the data's units squared and summed over an example's
 * values.
 *
 * @param straightness the integral over time of E |(end - start) - velocity|^2; 0 is straight
 * @param transportCost E |end - start|^2
 */
public record Paths(double straightness, double transportCost) {
  /** Measures states that are evenly spaced in time, from the start points to the samples. */
  public static Paths of(Solution trajectory) {
    List<Tensor> states = trajectory.states();
    int intervalCount = states.size() - 1;
    if (intervalCount < 1) {
      throw new InvalidInputException("a trajectory needs its start; use Sampler.trajectory");
    }
    Shape shape = states.getFirst().shape();
    double curvature = 0;
    double cost = 0;
    for (int i = 0; i < shape.size(); i++) {
      double displacement = (double) states.getLast().get(i) - states.getFirst().get(i);
      cost += displacement * displacement;
      for (int interval = 0; interval < intervalCount; interval++) {
        double velocity =
            intervalCount
                * ((double) states.get(interval + 1).get(i) - states.get(interval).get(i));
        curvature += (displacement - velocity) * (displacement - velocity) / intervalCount;
      }
    }
    return new Paths(curvature / shape.dim(0), cost / shape.dim(0));
  }
}

package rectiflow.benchmarks;

import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import rectiflow.core.backend.Program;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.nn.layer.ParameterSet;
import rectiflow.nn.layer.Scope;
import rectiflow.nn.model.Network;

/** One Euler step, on a state that stays on the device. */
@SuppressWarnings("NullAway.Init")
public class SamplingBenchmark extends AbstractBackendBenchmark {
  /** Model, shape, classes, width and batch. */
  @Param({"classic:1x28x28:10:64:128", "mlp:2:0:128:256"})
  public String workload;

  private Program program;

  @Override
  void prepare() {
    Workload parsed = Workload.parse(workload);
    Network network = parsed.network();
    ParameterSet parameters = network.parameters();
    Shape column = Shape.of(parsed.batch(), 1);
    Node state = Node.variable(parsed.shape().batch(parsed.batch()));
    Node velocity =
        network.velocity(
            Scope.inference(parameters), state, Node.input(column), Node.input(column));
    // With steps this short, the state stays bounded however long the benchmark runs.
    Node next = state.plus(velocity.times(1e-9));
    program = session.compile(new Graph(List.of(), List.of(new Graph.Update(state, next))));
    parameters.load(parameters.initialize(0), session);
    session.write(state, Tensor.generate(state.shape(), RandomStream.of(0, "state")::normal));
  }

  @Benchmark
  public void step() {
    program.run();
  }
}

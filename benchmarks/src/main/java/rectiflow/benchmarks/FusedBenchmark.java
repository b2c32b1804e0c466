package rectiflow.benchmarks;

import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import rectiflow.core.autodiff.Gradients;
import rectiflow.core.backend.Program;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.layer.BatchNorm;
import rectiflow.nn.layer.ParameterSet;
import rectiflow.nn.layer.Scope;

/** Batch norm and GELU with their gradient: the fused steps between two convolutions. */
@SuppressWarnings("NullAway.Init")
public class FusedBenchmark extends AbstractBackendBenchmark {
  /** Batch x height x width x channels. */
  @Param({"128x28x28x64", "37x13x11x27"})
  public String shape;

  private Program program;

  @Override
  void prepare() {
    Node x = Node.input(Workload.parseShape(shape));
    Node y = BatchNorm.apply(Scope.training(new ParameterSet()), x).gelu();
    Node gradient =
        Gradients.of(y.times(Node.input(x.shape())).sumTo(Shape.SCALAR), List.of(x)).getFirst();
    program = compile(List.of(y, gradient));
  }

  @Benchmark
  public void normaliseAndActivate() {
    program.run();
  }
}

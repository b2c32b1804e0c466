package rectiflow.benchmarks;

import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import rectiflow.core.backend.Program;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.KernelSpec;
import rectiflow.core.graph.LinearOps;
import rectiflow.core.graph.Node;

/** A convolution and both of its gradients, for the classic UNet's main layers. */
@SuppressWarnings("NullAway.Init")
public class ConvolutionBenchmark extends AbstractBackendBenchmark {
  /** Batch x height x width x channels, then features, kernel size and stride. */
  @Param({
    "128x28x28x64:64:3:1",
    "128x28x28x128:64:3:1",
    "128x28x28x64:128:4:2",
    "128x28x28x64:1:3:1"
  })
  public String layer;

  @Param({"OUTPUT", "INPUT", "WEIGHT"})
  public Convolution.Operand result;

  private Program program;

  @Override
  void prepare() {
    String[] fields = layer.split(":", -1);
    int size = Integer.parseInt(fields[2]);
    KernelSpec kernel = new KernelSpec(size, Integer.parseInt(fields[3]), (size - 1) / 2);
    Convolution convolution =
        new Convolution(
            Workload.parseShape(fields[0]), Integer.parseInt(fields[1]), kernel, kernel);
    program =
        compile(
            List.of(
                LinearOps.of(
                    convolution,
                    result,
                    result.others().stream().map(convolution::shape).map(Node::input).toList())));
  }

  @Benchmark
  public void convolve() {
    program.run();
  }
}

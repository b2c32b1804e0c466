package rectiflow.benchmarks;

import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import rectiflow.core.backend.Program;
import rectiflow.core.graph.LinearOps;
import rectiflow.core.graph.Node;
import rectiflow.core.tensor.Shape;

/** One matrix product. */
@SuppressWarnings("NullAway.Init")
public class MatmulBenchmark extends AbstractBackendBenchmark {
  /** Rows x depth x columns. */
  @Param({"256x128x128", "1024x1024x1024", "333x517x211"})
  public String sizes;

  private Program program;

  @Override
  void prepare() {
    Shape dims = Workload.parseShape(sizes);
    program =
        compile(
            List.of(
                LinearOps.matmul(
                    Node.input(Shape.of(dims.dim(0), dims.dim(1))),
                    Node.input(Shape.of(dims.dim(1), dims.dim(2))))));
  }

  @Benchmark
  public void multiply() {
    program.run();
  }
}

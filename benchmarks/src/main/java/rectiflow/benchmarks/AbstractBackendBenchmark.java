package rectiflow.benchmarks;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Tensor;

/** The settings and the backend that all benchmarks share. */
@State(org.openjdk.jmh.annotations.Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 3, time = 2)
@Measurement(iterations = 3, time = 2)
@Fork(
    value = 1,
    jvmArgsPrepend = {"--add-modules=jdk.incubator.vector", "--enable-native-access=ALL-UNNAMED"})
@SuppressWarnings("NullAway.Init") // JMH runs the set-up first.
public abstract class AbstractBackendBenchmark {
  /** Add tornado with -p backendName=cpu,tornado. */
  @Param("cpu")
  public String backendName;

  Backend backend;
  Session session;

  @Setup
  public void open() {
    backend = Backends.open(backendName, Runtime.getRuntime().availableProcessors());
    session = backend.newSession();
    prepare();
  }

  abstract void prepare();

  /** Compiles a graph, and fills its inputs with noise. */
  Program compile(List<Node> outputs) {
    Program program = session.compile(new Graph(outputs, List.of()));
    for (Node node : Node.sortTopologically(outputs)) {
      if (node.op() instanceof Op.Input) {
        program.write(
            node, Tensor.generate(node.shape(), RandomStream.of(0, "input")::normal).toArray());
      }
    }
    return program;
  }

  @TearDown
  public void close() {
    session.close();
    backend.close();
  }
}

package rectiflow.benchmarks;

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import rectiflow.flows.Trainer;

/** A whole training step. */
@SuppressWarnings("NullAway.Init")
public class TrainingBenchmark extends AbstractBackendBenchmark {

  /** Model, shape, classes, width and batch. */
  @Param({"classic:1x28x28:10:64:128", "mlp:2:0:128:256"})
  public String workload;

  private Trainer trainer;

  @Override
  void prepare() {
    trainer = Workload.parse(workload).trainer(backend);
  }

  @Benchmark
  public float step() {
    return trainer.step();
  }

  @Override
  public void close() {
    trainer.close();
    super.close();
  }
}

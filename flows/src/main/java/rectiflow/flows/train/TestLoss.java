package rectiflow.flows.train;

import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.flows.batch.BatchConfig;
import rectiflow.flows.batch.BatchLoader;
import rectiflow.flows.batch.Shard;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.model.VelocityModel;
import rectiflow.flows.objective.Batch;
import rectiflow.flows.objective.Loss;
import rectiflow.flows.objective.LossContext;
import rectiflow.flows.objective.Times;
import rectiflow.nn.layer.ParameterSet;
import rectiflow.nn.layer.Scope;

/** A model's squared training loss on fixed examples, source points and times. */
public final class TestLoss {
  /** Multiples of the golden ratio, so that a test of few examples agrees with one of many. */
  private static final Times LOW_DISCREPANCY_TIMES =
      (_, position) -> (float) ((position + 1) * 0.6180339887498949 % 1);

  private TestLoss() {}

  /** The mean loss of {@code count} examples, computed {@code batchSize} at a time. */
  public static double compute(
      VelocityModel model, Dataset data, int count, int batchSize, int couplingSize) {
    ParameterSet parameters = new ParameterSet();
    Scope scope = Scope.inference(parameters);
    Batch batch = Batch.createInputs(model.network(), batchSize, scope);
    BatchLoader loader =
        new BatchLoader(
            model.network(),
            model.formulation(),
            data,
            new BatchConfig(batchSize, batchSize, couplingSize, false, LOW_DISCREPANCY_TIMES, 0, 0),
            _ -> 1,
            batch,
            new Shard(0, batchSize, batchSize));
    BatchLoader.MicroBatch buffer = loader.allocateMicroBatch();
    Node losses =
        TrainingStep.computeWeightedLosses(
            model.formulation().objective(),
            new LossContext(batch, model.network(), scope, scope, Loss.SQUARED));
    try (Session session = model.backend().newSession()) {
      Program program = session.compile(Graph.of(losses));
      parameters.load(model.weights(), session);
      float[] values = new float[batchSize];
      double sum = 0;
      for (int start = 0; start < count; start += batchSize) {
        loader.fill(start / batchSize, buffer).writeTo(program);
        program.run();
        program.read(losses, values);
        for (int i = 0; i < Math.min(batchSize, count - start); i++) {
          sum += values[i];
        }
      }
      return sum / count;
    }
  }
}

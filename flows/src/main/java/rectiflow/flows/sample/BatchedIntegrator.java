package rectiflow.flows.sample;

import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.DoubleConsumer;
import java.util.function.IntUnaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import rectiflow.core.MemoryLimitException;
import rectiflow.core.backend.Session;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.batch.Communicator;
import rectiflow.flows.batch.Shard;
import rectiflow.flows.model.VelocityModel;
import rectiflow.flows.path.AffinePath;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.layer.ParameterSet;

/**
 * Integrates normalized states over t in [0, 1], in batches of at most {@code maxBatchSize} rows.
 */
public record BatchedIntegrator(
    VelocityModel model,
    Solver solver,
    double guidance,
    SampleConditions conditions,
    long seed,
    int maxBatchSize,
    Communicator communicator,
    DoubleConsumer progressListener,
    @Nullable MaskedValues knownValues) {
  /** Evenly spaced states, and the largest number of function evaluations of any batch. */
  public record Result(List<Tensor> states, int evaluationCount) {}

  /**
   * Returns the state after each of {@code intervalCount} equal intervals. If {@code start} has one
   * column more than an example, that column integrates the divergence.
   */
  public Result integrate(Tensor start, boolean isBackward, int intervalCount) {
    Shard shard = communicator.getShard(start.shape().dim(0));
    float[][] states = new float[intervalCount][start.shape().size()];
    float[] evaluationCounts = new float[communicator.size()];
    if (shard.count() > 0) {
      evaluationCounts[communicator.rank()] = integrateShard(shard, start, isBackward, states);
    }
    // The other ranks' rows are 0 here, so the sum gathers them.
    Arrays.stream(states).forEach(communicator.allReduceSum());
    communicator.allReduceSum().accept(evaluationCounts);
    Result result =
        new Result(
            Arrays.stream(states).map(values -> Tensor.of(start.shape(), values)).toList(),
            IntStream.range(0, communicator.size())
                .map(rank -> (int) evaluationCounts[rank])
                .max()
                .orElseThrow());
    if (!result.states.getLast().isFinite()) {
      throw new ArithmeticException(
          "the results are not finite; use less guidance or more steps, or train with a lower learning rate");
    }
    return result;
  }

  private int integrateShard(Shard shard, Tensor start, boolean isBackward, float[][] states) {
    int batchSize = Math.min(maxBatchSize, shard.count());
    while (true) {
      try {
        return integrateBatches(batchSize, shard, start, isBackward, states);
      } catch (MemoryLimitException exception) {
        if (batchSize == 1) {
          throw exception;
        }
        // Examples are independent, so a smaller batch costs only speed.
        batchSize = Math.ceilDiv(batchSize, 2);
      }
    }
  }

  private int integrateBatches(
      int batchSize, Shard shard, Tensor start, boolean isBackward, float[][] states) {
    int count = shard.count();
    int end = shard.start() + count;
    int width = start.shape().dim(1);
    Shape shape = Shape.of(Math.ceilDiv(count, Math.ceilDiv(count, batchSize)), width);
    boolean tracksDensity = width > model.network().shape().size();
    int maxEvaluationCount = 0;
    try (Session session =
        tracksDensity || solver.isAdaptive()
            ? model.backend().newFullPrecisionSession()
            : model.backend().newSession()) {
      ParameterSet parameters = new ParameterSet();
      InpaintingConstraint constraint =
          knownValues == null
              ? null
              : new InpaintingConstraint(
                  knownValues, (AffinePath) model.formulation().path(), shape);
      ModelDynamics dynamics =
          new ModelDynamics(
              model, parameters, guidance, solver.steps(), shape.dim(0), seed, constraint);
      Solver.Integrator integrator = solver.prepare(dynamics, shape, isBackward, session);
      parameters.load(model.weights(), session);
      for (int next = shard.start(); next < end; next += shape.dim(0)) {
        int firstIndex = next;
        int rowCount = Math.min(shape.dim(0), end - firstIndex);
        // The last batch is padded with copies of its last row.
        IntUnaryOperator sampleIndexOfRow = row -> Math.min(firstIndex + row, end - 1);
        UnaryOperator<Tensor> selectBatch =
            rows ->
                Tensor.generate(
                    shape,
                    i -> rows.get(sampleIndexOfRow.applyAsInt(i / width) * width + i % width));
        conditions.writeBatch(sampleIndexOfRow, dynamics.condition, session);
        dynamics.startBatch(firstIndex, tracksDensity, session);
        if (constraint != null) {
          constraint.startBatch(start, selectBatch, session);
        }
        Iterator<float[]> outputs = Arrays.asList(states).iterator();
        int evaluationCount =
            integrator.run(
                selectBatch.apply(start),
                states.length,
                state -> state.copyTo(0, outputs.next(), firstIndex * width, rowCount * width),
                fraction ->
                    progressListener.accept(
                        (firstIndex - shard.start() + rowCount * fraction) / count));
        maxEvaluationCount = Math.max(maxEvaluationCount, evaluationCount);
      }
    }
    return maxEvaluationCount;
  }
}

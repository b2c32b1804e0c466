package rectiflow.flows.batch;

import java.util.Arrays;
import java.util.function.DoubleUnaryOperator;
import rectiflow.core.backend.Program;
import rectiflow.core.graph.Node;
import rectiflow.core.random.RandomStream;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.objective.Batch;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.path.FlowPath;
import rectiflow.nn.model.Network;

/**
 * Puts pairs on their paths, one micro-batch at a time. An example's time and dropout depend only
 * on its position in the stream, and not on how its batch is divided.
 */
public final class BatchLoader {
  /** The values of a program's inputs for one run. */
  public final class MicroBatch {
    private final float[] positions = allocate(inputs.position());
    private final float[] targets = allocate(inputs.target());
    private final float[] times = allocate(inputs.time());
    private final float[] auxiliaries = allocate(inputs.auxiliary());
    private final float[] labels = allocate(inputs.condition().label());
    private final float[] masks = allocate(inputs.condition().mask());
    private final float[][] conditions =
        inputs.condition().tensors().stream().map(MicroBatch::allocate).toArray(float[][]::new);
    private final float[] weights = allocate(inputs.weight());
    private final float[] dropoutSeeds = allocate(inputs.dropoutSeeds());

    private MicroBatch() {}

    private static float[] allocate(Node input) {
      return new float[input.shape().size()];
    }

    /** Sets the program's inputs. */
    public void writeTo(Program program) {
      program.write(inputs.position(), positions);
      program.write(inputs.target(), targets);
      program.write(inputs.time(), times);
      program.write(inputs.auxiliary(), auxiliaries);
      program.write(inputs.condition().label(), labels);
      program.write(inputs.condition().mask(), masks);
      for (int i = 0; i < conditions.length; i++) {
        program.write(inputs.condition().tensors().get(i), conditions[i]);
      }
      program.write(inputs.weight(), weights);
      program.write(inputs.dropoutSeeds(), dropoutSeeds);
    }
  }

  final Batch inputs;
  private final Formulation formulation;
  private final int classCount;
  private final PairSampler pairs;
  private final Shard shard;
  private final BatchConfig config;
  private final DoubleUnaryOperator timeWeight;
  private final RandomStream timeStream;
  private final RandomStream pathNoiseStream;
  private final RandomStream labelDropoutStream;
  private final RandomStream dropoutSeedStream;
  private final RandomStream auxiliaryStream;
  private final FlowPath.Point point;

  /** Loads a shard of each batch, in micro-batches of the size of {@code inputs}. */
  public BatchLoader(
      Network network,
      Formulation formulation,
      Dataset data,
      BatchConfig config,
      DoubleUnaryOperator timeWeight,
      Batch inputs,
      Shard shard) {
    this.formulation = formulation;
    this.config = config;
    this.timeWeight = timeWeight;
    this.inputs = inputs;
    this.shard = shard;
    classCount = network.classes();
    pairs = new PairSampler(network, data, formulation, config);
    timeStream = RandomStream.of(config.seed(), "time");
    pathNoiseStream = RandomStream.of(config.seed(), "jitter");
    labelDropoutStream = RandomStream.of(config.seed(), "label dropout");
    dropoutSeedStream = RandomStream.of(config.seed(), "dropout");
    auxiliaryStream = RandomStream.of(config.seed(), "objective");
    point = new FlowPath.Point(network.shape().size());
  }

  /** Allocates a buffer for {@link #fill}. */
  public MicroBatch allocateMicroBatch() {
    return new MicroBatch();
  }

  /**
   * Assembles the micro-batch with this index, counted over all batches. A shard's last micro-batch
   * is padded with examples of the previous one, at a weight of 0.
   */
  public synchronized MicroBatch fill(long index, MicroBatch target) {
    int microBatchCount = Math.ceilDiv(shard.count(), inputs.size());
    int firstNewRow = (int) (index % microBatchCount) * inputs.size();
    int firstRow = Math.min(firstNewRow, shard.count() - inputs.size());
    for (int row = 0; row < inputs.size(); row++) {
      fillRow(
          index / microBatchCount * shard.totalCount() + shard.start() + firstRow + row,
          target,
          row);
    }
    Arrays.fill(target.weights, 0, firstNewRow - firstRow, 0);
    return target;
  }

  private void fillRow(long position, MicroBatch target, int row) {
    FlowPath path = formulation.path();
    Objective objective = formulation.objective();
    int size = point.data.length;
    int label = pairs.read(position, point);
    boolean isDropped = labelDropoutStream.uniform(position) < config.labelDropout();
    target.labels[row] = isDropped ? classCount : label;
    target.masks[row] = isDropped ? 0 : 1;
    for (int i = 0; i < target.conditions.length; i++) {
      float[] values = pairs.getCondition(i);
      if (isDropped) {
        Arrays.fill(target.conditions[i], row * values.length, (row + 1) * values.length, 0);
      } else {
        System.arraycopy(values, 0, target.conditions[i], row * values.length, values.length);
      }
    }
    target.dropoutSeeds[row] = dropoutSeedStream.uniform(position);

    double time = path.clamp(objective.chooseTime(config.times().sample(timeStream, position)));
    target.auxiliaries[row] =
        (float) objective.computeAuxiliaryInput(time, auxiliaryStream.uniform(position));
    target.times[row] = (float) objective.toNetworkTime(time);
    target.weights[row] =
        (float)
            (timeWeight.applyAsDouble(time)
                * formulation.prediction().computeLossWeight(path, time));
    if (path.needsNoise()) {
      pathNoiseStream.fillNormal(position, point.noise, 0, size);
    }
    path.evaluate(time, point);
    double scale = path.inputScale(time);
    for (int i = 0; i < size; i++) {
      target.positions[row * size + i] = (float) (scale * point.position[i]);
    }
    formulation.prediction().writeTarget(path, time, point, target.targets, row * size);
  }
}

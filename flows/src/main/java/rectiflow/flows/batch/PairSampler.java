package rectiflow.flows.batch;

import java.util.List;
import org.jspecify.annotations.Nullable;
import rectiflow.core.InvalidInputException;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.coupling.CouplingType;
import rectiflow.flows.coupling.MinibatchCoupler;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.DatasetChecks;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.data.Pairs;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.path.FlowPath;
import rectiflow.nn.model.Network;

/**
 * An infinite stream of normalized (source, data) pairs. The data is shuffled in each epoch, and
 * consecutive minibatches of it are coupled, so a pair depends only on the seed and its position.
 */
public final class PairSampler {
  private final Formulation formulation;
  private final Shape shape;
  private final boolean hasClasses;
  private final Dataset data;
  private final @Nullable Dataset sourceData;
  private final List<Dataset> conditionData;
  private final List<Shape> conditionShapes;
  private final MinibatchCoupler coupler;
  private final RandomStream orderStream;
  private final RandomStream sourceStream;
  private final RandomStream couplingStream;
  private final RandomStream flipStream;
  private final RandomStream sourceFlipStream;
  private final boolean flips;
  private final boolean isPaired;
  private final float[] sources;
  private final float[] examples;
  private final int[] labels;

  /** Those of one example, since a coupling with conditions has minibatches of one. */
  private final float[][] conditions;

  private int[] sourceIndices = new int[0];
  private long minibatchStart = -1;

  PairSampler(Network network, Dataset data, Formulation formulation, BatchConfig config) {
    this.formulation = formulation;
    this.data = data;
    Coupling coupling =
        formulation.objective().needsPairs() ? Coupling.paired() : formulation.coupling();
    shape = network.shape();
    hasClasses = network.classes() > 0;
    flips = config.flip();
    isPaired = coupling.type() == CouplingType.PAIRED;
    sourceData = findSourceData(data, formulation);
    conditionData = data.conditions();
    conditionShapes = network.conditionShapes();
    DatasetChecks.checkTrainingData(network, data);
    if (sourceData != null) {
      DatasetChecks.checkShape(network, sourceData, "source");
      if (isPaired && sourceData.size() != data.size()) {
        throw new InvalidInputException(
            "this flow's source is paired with another dataset, of %,d examples",
            sourceData.size());
      }
    }
    int minibatchSize = getMinibatchSize(coupling, config);
    coupler = new MinibatchCoupler(coupling, minibatchSize, shape.size());
    orderStream = RandomStream.of(config.seed(), "order");
    sourceStream = RandomStream.of(config.seed(), "noise");
    couplingStream = RandomStream.of(config.seed(), "pairing");
    flipStream = RandomStream.of(config.seed(), "flip");
    sourceFlipStream = RandomStream.of(config.seed(), "source flip");
    sources = new float[shape.batch(minibatchSize).size()];
    examples = new float[sources.length];
    labels = new int[minibatchSize];
    conditions =
        conditionShapes.stream()
            .map(condition -> new float[condition.size()])
            .toArray(float[][]::new);
  }

  private static @Nullable Dataset findSourceData(Dataset data, Formulation formulation) {
    if (!formulation.objective().needsPairs()) {
      return formulation.source().isGaussian() ? null : formulation.source().examples();
    }
    if (data instanceof Pairs pairs) {
      return pairs.starts();
    }
    throw new InvalidInputException(
        "the objective '%s' trains on pairs; generate them with Sampler.pairs",
        formulation.objective().getName());
  }

  /** The number of pairs in memory at once. Only a transport problem needs more than one. */
  public static int getMinibatchSize(Coupling coupling, BatchConfig config) {
    return coupling.solvesTransport() ? config.couplingSize() : 1;
  }

  /** Sets a point's source and data to the pair at a position, and returns its label. */
  int read(long position, FlowPath.Point point) {
    int index = (int) (position % labels.length);
    if (position - index != minibatchStart) {
      loadMinibatch(position - index);
    }
    System.arraycopy(sources, sourceIndices[index] * shape.size(), point.source, 0, shape.size());
    System.arraycopy(examples, index * shape.size(), point.data, 0, shape.size());
    return labels[index];
  }

  /** A normalized condition of the pair that was last read. */
  float[] getCondition(int conditionIndex) {
    return conditions[conditionIndex];
  }

  private void loadMinibatch(long start) {
    Normalizer normalizer = formulation.normalizer();
    for (int row = 0; row < labels.length; row++) {
      long position = start + row;
      int offset = row * shape.size();
      int index = orderStream.shuffled(position, data.size());
      boolean isFlipped = flips && flipStream.uniform(position) < 0.5;
      readExample(data, shape, index, isFlipped, normalizer, examples, offset);
      labels[row] = hasClasses ? readLabel(index) : 0;
      for (int i = 0; i < conditions.length; i++) {
        readExample(
            conditionData.get(i),
            conditionShapes.get(i),
            index,
            isFlipped,
            formulation.conditionNormalizers().get(i),
            conditions[i],
            0);
      }
      if (sourceData == null) {
        sourceStream.fillNormal(position, sources, offset, shape.size());
      } else if (formulation.source().isGaussian()) {
        // A teacher's noise is normalized already.
        readExample(sourceData, shape, index, false, Normalizer.IDENTITY, sources, offset);
      } else if (isPaired) {
        readExample(sourceData, shape, index, isFlipped, normalizer, sources, offset);
      } else {
        readExample(
            sourceData,
            shape,
            sourceStream.shuffled(position, sourceData.size()),
            flips && sourceFlipStream.uniform(position) < 0.5,
            normalizer,
            sources,
            offset);
      }
    }
    sourceIndices = coupler.pair(sources, examples, labels, couplingStream, start);
    minibatchStart = start;
  }

  private int readLabel(int index) {
    synchronized (data) {
      return data.label(index);
    }
  }

  private void readExample(
      Dataset dataset,
      Shape exampleShape,
      int index,
      boolean isFlipped,
      Normalizer normalizer,
      float[] values,
      int offset) {
    // A trainer's samplers run on several threads, and a dataset need not be thread-safe.
    synchronized (data) {
      dataset.read(index, values, offset);
    }
    if (isFlipped && exampleShape.rank() == 3) {
      mirrorRows(values, offset, exampleShape);
    }
    normalizer.normalize(values, offset, exampleShape.size());
  }

  private static void mirrorRows(float[] values, int offset, Shape image) {
    int width = image.dim(-1);
    for (int rowStart = offset; rowStart < offset + image.size(); rowStart += width) {
      for (int left = rowStart, right = rowStart + width - 1; left < right; left++, right--) {
        float swapped = values[left];
        values[left] = values[right];
        values[right] = swapped;
      }
    }
  }
}

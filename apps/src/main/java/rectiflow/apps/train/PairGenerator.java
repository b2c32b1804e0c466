package rectiflow.apps.train;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import rectiflow.apps.config.Checksum;
import rectiflow.apps.config.PairGenerationConfig;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.mpi.Cluster;
import rectiflow.apps.run.PairFile;
import rectiflow.apps.terminal.Plurals;
import rectiflow.apps.terminal.ProgressBar;
import rectiflow.core.random.RandomStream;
import rectiflow.flows.Budget;
import rectiflow.flows.Flow;
import rectiflow.flows.Sampler;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Pairs;
import rectiflow.flows.data.Source;

/**
 * Fills a run's pair file from its teacher. A batch depends only on the config and on its position,
 * so a resumed run gets the same pairs as an uninterrupted one.
 */
final class PairGenerator {
  private static final int BATCH_VALUE_COUNT = 400_000;
  private static final int MAX_BATCH_SIZE = 16_384;

  /** Under a budget in minutes, a first batch of this size measures the speed. */
  private static final int MIN_BATCH_SIZE = 32;

  private final JobSession session;
  private final Flow teacher;
  private final PairGenerationConfig config;
  private final Optional<Dataset> realExamples;
  private final Optional<Dataset> startPoints;
  private final int targetCount;
  private final RandomStream seeds;
  private final double maxSeconds;

  PairGenerator(JobSession session, Flow teacher, RunConfig round, Optional<Dataset> realExamples) {
    this.session = session;
    this.teacher = teacher;
    config = round.pairs();
    // Each teacher gets other noise, and none gets the noise that sample and eval use.
    seeds =
        RandomStream.of(
            round.training().batch().seed(), "pairs of " + Checksum.of(teacher.weights()));
    this.realExamples = realExamples.map(examples -> examples.shuffle(seeds.bits(-1)));
    startPoints = listDistinctStartPoints();
    // A start point that was used twice would only repeat its pair.
    targetCount =
        startPoints
            .filter(_ -> config.invertedFraction() == 0)
            .map(points -> Math.min(points.size(), config.count()))
            .orElse(config.count());
    Budget.Limit length = round.training().length();
    maxSeconds =
        length.unit() == Budget.Unit.MINUTES
            ? config.timeFraction() * 60 * length.amount()
            : Double.POSITIVE_INFINITY;
  }

  /**
   * Each example of a source dataset, with its own class or else once with each; none for noise.
   */
  private Optional<Dataset> listDistinctStartPoints() {
    Source source = teacher.formulation().source();
    if (source.isGaussian()) {
      return Optional.empty();
    }
    Dataset examples = source.examples().shuffle(seeds.bits(-2));
    int classCount = teacher.network().classes();
    if (classCount == 0 || examples.classes() > 0) {
      return Optional.of(examples);
    }
    int size = examples.size();
    int count = (int) Math.min((long) size * classCount, config.count());
    int[] labels = IntStream.range(0, count).map(i -> (i % size + i / size) % classCount).toArray();
    return Optional.of(sliceCyclic(examples, 0, count).withLabels(labels, classCount));
  }

  /** Generates the missing pairs and returns 0, or returns the exit status of a signal. */
  int fill(PairFile file) throws IOException {
    ProgressBar progress = session.progress();
    Cluster cluster = session.getCluster();
    Runnable printStopped =
        () ->
            progress.printLine(
                String.format(
                    Locale.ROOT,
                    "Stopped with %,d pairs saved; %s",
                    file.getCount(),
                    session.root().formatResumeHint()));
    long startNanos = System.nanoTime();
    double previousSeconds = file.getSeconds();
    double seconds = previousSeconds;
    int pairCount = file.getCount();
    int status = 0;
    progress.restartAt(computeProgress(pairCount, seconds));
    session.signals().setExitCallback(printStopped);
    try {
      for (boolean isComplete = false;
          !isComplete && (status = session.signals().allReduceStatus()) == 0; ) {
        int batchSize = chooseBatchSize(pairCount, seconds);
        List<Pairs> batch = generateBatch(pairCount, batchSize);
        pairCount += batchSize;
        // With the clock of rank 0, all processes choose the same sizes.
        seconds =
            Double.parseDouble(
                cluster.broadcast(() ->
                    Double.toString(previousSeconds + (System.nanoTime() - startNanos) / 1e9)));
        isComplete = computeProgress(pairCount, seconds) >= 1;
        if (cluster.isRoot()) {
          file.append(batch, seconds, isComplete);
        }
        if (progress.isDue()) {
          progress.update(
              computeProgress(pairCount, seconds),
              String.format(Locale.ROOT, "%,d pairs", pairCount));
        }
      }
    } finally {
      session.signals().setExitCallback(null);
    }
    if (status != 0) {
      printStopped.run();
      return status;
    }
    progress.printLine(
        "Generated "
            + Plurals.format(pairCount, "pair")
            + " in "
            + ProgressBar.formatDuration(seconds));
    return 0;
  }

  private double computeProgress(int pairCount, double seconds) {
    return Math.min(1, Math.max((double) pairCount / targetCount, seconds / maxSeconds));
  }

  private int chooseBatchSize(int pairCount, double seconds) {
    int maxSize =
        Math.clamp(
            BATCH_VALUE_COUNT / teacher.network().shape().size(), MIN_BATCH_SIZE, MAX_BATCH_SIZE);
    if (Double.isFinite(maxSeconds)) {
      double countInTime = pairCount == 0 ? 0 : (maxSeconds - seconds) * pairCount / seconds;
      maxSize = Math.clamp((long) countInTime, MIN_BATCH_SIZE, maxSize);
    }
    // Whole multiples keep the sampler's batches at one size, whose kernels are compiled.
    return Math.clamp(targetCount - pairCount, 1, maxSize / MIN_BATCH_SIZE * MIN_BATCH_SIZE);
  }

  private List<Pairs> generateBatch(int start, int count) {
    int invertedStart = (int) (start * config.invertedFraction());
    int invertedCount =
        Math.min(count, (int) ((start + count) * config.invertedFraction()) - invertedStart);
    List<Pairs> batch = new ArrayList<>();
    if (invertedCount < count) {
      batch.add(generateForward(start, start - invertedStart, count - invertedCount));
    }
    if (invertedCount > 0) {
      Dataset examples = sliceCyclic(realExamples.orElseThrow(), invertedStart, invertedCount);
      batch.add(
          createSampler(start, invertedCount, examples::label)
              .pairsEndingAt(examples.stackFirst(invertedCount)));
    }
    return batch;
  }

  private Pairs generateForward(int start, int forwardStart, int count) {
    if (startPoints.isEmpty()) {
      return createSampler(start, count, i -> (forwardStart + i) % teacher.network().classes())
          .pairs(count);
    }
    Dataset points = sliceCyclic(startPoints.get(), forwardStart, count);
    return createSampler(start, count, points::label).pairsStartingAt(points.stackFirst(count));
  }

  private static Dataset sliceCyclic(Dataset examples, int start, int count) {
    return examples.select(count, i -> (start + i) % examples.size());
  }

  private Sampler createSampler(int start, int count, IntUnaryOperator labels) {
    Sampler sampler =
        config.createSampler(teacher).seed(seeds.bits(start)).team(session.getCluster().team());
    return teacher.network().classes() == 0
        ? sampler
        : sampler.labels(IntStream.range(0, count).map(labels).toArray());
  }
}

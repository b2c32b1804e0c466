package rectiflow.core.backend.cpu.runtime;

import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import rectiflow.core.backend.ProfileEntry;
import rectiflow.core.graph.Convolution;
import rectiflow.core.plan.Step;

/** Accumulates the time of a backend's steps. Steps with equal descriptions share a counter. */
public final class Profiler {
  /** The statistics of one kind of step, guarded by the worker pool's lock. */
  public static final class Counter {
    public final double flops;
    private final double bytes;
    private long runCount;
    private long nanos;

    private Counter() {
      flops = 0;
      bytes = 0;
    }

    private Counter(Step step) {
      flops =
          switch (step) {
            case Step.Convolve convolve -> 2 * convolve.op().convolution().countMultiplications();
            case Step.Fused fused -> (double) fused.domain().size() * fused.instructions().size();
            case Step.Copy _, Step.Composite _ -> 0;
          };
      bytes =
          Float.BYTES
              * (step instanceof Step.Copy copy
                  ? 2.0 * copy.from().shape().size()
                  : Stream.concat(step.reads().stream(), step.writes().stream())
                      .mapToDouble(node -> node.shape().size())
                      .sum());
    }

    void add(long elapsedNanos) {
      runCount++;
      nanos += elapsedNanos;
    }
  }

  private final Map<String, Counter> counters = new ConcurrentHashMap<>();

  public final Counter preparation =
      counters.computeIfAbsent("pack constant weights", _ -> new Counter());

  public Counter getCounter(Step step) {
    return counters.computeIfAbsent(describe(step), _ -> new Counter(step));
  }

  public List<ProfileEntry> getEntries() {
    return counters.entrySet().stream()
        .map(entry -> {
          Counter counter = entry.getValue();
          return new ProfileEntry(
              entry.getKey(),
              counter.runCount,
              counter.nanos / 1e9,
              counter.runCount * counter.flops,
              counter.runCount * counter.bytes);
        })
        .filter(row -> row.runCount() > 0)
        .sorted(Comparator.comparingDouble(ProfileEntry::seconds).reversed())
        .toList();
  }

  private static String describe(Step step) {
    return switch (step) {
      case Step.Composite composite -> composite.result().toString();
      case Step.Copy copy -> "copy " + copy.from().shape();
      case Step.Fused fused ->
          String.format(
              Locale.ROOT,
              "fused %s: %d in, %d ops%s, %d out, %d reduced",
              fused.domain(),
              fused.reads().stream().filter(fused::covers).count(),
              fused.instructions().size(),
              fused.instructions().stream()
                  .map(Step.Instruction::op)
                  .filter(op -> !op.isCheap())
                  .distinct()
                  .map(op -> " " + op.name().toLowerCase(Locale.ROOT))
                  .collect(Collectors.joining()),
              fused.writes().stream().filter(fused::covers).count(),
              fused.writes().stream().filter(node -> !fused.covers(node)).count());
      case Step.Convolve convolve -> {
        Convolution convolution = convolve.op().convolution();
        yield String.format(
            Locale.ROOT,
            "%s of %dx%d/%d on %s to %d",
            convolve.op().result().name().toLowerCase(Locale.ROOT),
            convolution.vertical().size(),
            convolution.horizontal().size(),
            convolution.vertical().stride(),
            convolution.input(),
            convolution.outputChannels());
      }
    };
  }
}

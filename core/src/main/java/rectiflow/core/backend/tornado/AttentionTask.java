package rectiflow.core.backend.tornado;

import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.stream.Stream;
import rectiflow.core.backend.Precision;

/** One of the three attention kernels. */
final class AttentionTask extends Task {
  /** Each kernel's number of tokens x tokens x width products follows its name. */
  enum Kind {
    FORWARD(2),
    QUERY_GRADIENT(3),
    KEY_VALUE_GRADIENT(4);

    private final int productCount;

    Kind(int productCount) {
      this.productCount = productCount;
    }
  }

  private final Kind kind;
  private final AttentionLayout layout;
  private final Precision precision;
  private final boolean isAsync;

  /**
   * The buffers are the packed input and then the parameters of {@link AttentionKernel}, in order.
   */
  AttentionTask(
      Kind kind,
      AttentionLayout layout,
      Precision precision,
      DeviceLimits limits,
      List<Buffer> reads,
      List<Buffer> writes) {
    this.kind = kind;
    this.layout = layout;
    this.precision = precision;
    isAsync = limits.hasTensorCores();
    reads.forEach(buffer -> operands.add(Access.of(buffer)));
    writes.forEach(buffer -> results.add(Access.of(buffer)));
  }

  @Override
  boolean accepts(Pass pass) {
    return false;
  }

  @Override
  KernelBuilder generate(Predicate<Buffer> isNeeded) {
    List<Buffer> buffers =
        Stream.concat(streamReads(), streamWrites()).map(Access::buffer).toList();
    AttentionKernel kernel = new AttentionKernel(layout, precision, isAsync, buffers.getFirst());
    return kind == Kind.FORWARD
        ? kernel.generateForward(buffers.get(1), buffers.get(2))
        : kernel.generateGradient(
            kind == Kind.QUERY_GRADIENT,
            buffers.get(1),
            buffers.get(2),
            buffers.get(3),
            buffers.get(4));
  }

  @Override
  String describe() {
    return "attention %s %dx%dx%d"
        .formatted(
            kind.name().toLowerCase(Locale.ROOT).replace('_', ' '),
            layout.batchSize() * layout.headCount(),
            layout.tokenCount(),
            layout.headWidth());
  }

  @Override
  double countFlops() {
    return 2.0
        * kind.productCount
        * layout.countQueries()
        * layout.tokenCount()
        * layout.headWidth();
  }
}

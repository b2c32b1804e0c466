package rectiflow.core.backend.tornado;

import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import rectiflow.core.backend.Precision;

/** A convolution or matrix product, with passes over its result as the epilogue. */
final class GemmTask extends Task {
  private final GemmLayout layout;
  private final Precision precision;
  private final boolean isAsync;

  /** If the tile splits the depth, {@code result} is the buffer of partial results. */
  GemmTask(
      GemmLayout layout,
      Precision precision,
      DeviceLimits limits,
      Buffer image,
      Buffer other,
      Buffer result) {
    this.layout = layout;
    this.precision = precision;
    isAsync = limits.hasTensorCores();
    operands.addAll(List.of(Access.of(image), Access.of(other)));
    results.add(Access.of(result));
  }

  @Override
  boolean accepts(Pass pass) {
    return layout.tile().splitCount() == 1
        && pass.size() == results.getFirst().buffer().size()
        && pass.getReductions().stream().allMatch(this::isColumnSum)
        && canAppend(pass)
        && readsOwnElements(pass);
  }

  @Override
  List<Pass> add(Pass pass) {
    IndexMap columns = IndexMap.createDense(layout.gemm().getColumnCount());
    return append(
        pass,
        store ->
            Optional.of(store)
                .filter(Pass.Store::isReduction)
                .map(_ -> Remainder.deferParts(store, getFrame(), columns, countRowBlocks())));
  }

  /**
   * Batch norm's sums and bias gradients reduce all rows, of which each block can reduce its own.
   */
  private boolean isColumnSum(Pass.Store store) {
    return countRowBlocks() > 1 && store.target().map().equals(IndexMap.createKeptMap(getFrame()));
  }

  private int countRowBlocks() {
    return layout.countRowTiles() * layout.gemm().getInstanceCount();
  }

  private Frame getFrame() {
    int columnCount = layout.gemm().getColumnCount();
    return new Frame(1, results.getFirst().buffer().size() / columnCount, columnCount);
  }

  @Override
  KernelBuilder generate(Predicate<Buffer> isNeeded) {
    return new GemmKernel(layout, isAsync)
        .generate(
            operands.getFirst().buffer(),
            operands.getLast().buffer(),
            results.getFirst(),
            precision,
            passes,
            isNeeded);
  }

  @Override
  String describe() {
    ImplicitGemm gemm = layout.gemm();
    String kind =
        switch (gemm.result()) {
          case OUTPUT -> "forward";
          case INPUT -> "input gradient";
          case WEIGHT -> "weight gradient";
        };
    return "%s %dx%dx%dx%d [%s]"
        .formatted(
            kind,
            gemm.getInstanceCount(),
            gemm.getRowCount(),
            gemm.getColumnCount(),
            gemm.getDepth(),
            layout.tile());
  }

  @Override
  double countFlops() {
    return 2 * layout.gemm().convolution().countMultiplications();
  }
}

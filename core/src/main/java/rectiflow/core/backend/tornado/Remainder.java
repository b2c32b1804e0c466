package rectiflow.core.backend.tornado;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import rectiflow.core.graph.ElementwiseOp;

/**
 * A reduction that a task takes as far as the store {@code local}, and that a later pass completes.
 */
record Remainder(Pass.Store local, Access target, ElementwiseOp reduction) {
  /** Stores the values unreduced. */
  static Remainder deferWhole(Pass pass, Pass.Store store) {
    Pass.Store values =
        new Pass.Store(store.value(), Access.of(new Buffer(pass.size())), ElementwiseOp.COPY);
    return new Remainder(values, store.target(), store.reduction());
  }

  /**
   * Reduces {@code partCount} parts of a frame's reduced axis separately.
   *
   * @param keptMap the target's element for each kept index
   */
  static Remainder deferParts(Pass.Store store, Frame frame, IndexMap keptMap, int partCount) {
    Access parts =
        new Access(
            new Buffer((long) partCount * frame.getKeptCount()), 0, IndexMap.createKeptMap(frame));
    return new Remainder(
        new Pass.Store(store.value(), parts, store.reduction()),
        new Access(store.target().buffer(), 0, keptMap.repeat(partCount)),
        store.reduction());
  }

  /** The passes that complete these reductions; those of one shape share a pass. */
  static List<Pass> complete(List<Remainder> remainders) {
    return remainders.stream()
        .collect(
            Collectors.groupingBy(
                rest -> rest.target.map(), LinkedHashMap::new, Collectors.toList()))
        .values()
        .stream()
        .map(Remainder::createPass)
        .toList();
  }

  private static Pass createPass(List<Remainder> alike) {
    List<Access> reads =
        alike.stream().map(rest -> Access.of(rest.local.target().buffer())).toList();
    return new Pass(
        reads.getFirst().buffer().size(),
        reads,
        List.of(),
        IntStream.range(0, alike.size())
            .mapToObj(i -> new Pass.Store(i, alike.get(i).target, alike.get(i).reduction))
            .toList());
  }
}

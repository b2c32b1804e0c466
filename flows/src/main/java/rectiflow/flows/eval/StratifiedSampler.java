package rectiflow.flows.eval;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import rectiflow.flows.data.Dataset;

/** Selects real examples that match a sequence of labels. */
public final class StratifiedSampler {
  private StratifiedSampler() {}

  /**
   * Selects the pool's next example of each label's class. An exhausted class wraps around, and a
   * missing class falls back to examples of any class. The pool is scanned only as far as needed.
   */
  public static Dataset matchLabels(Dataset pool, int count, IntUnaryOperator labelOf) {
    if (pool.classes() == 0) {
      return pool.select(count, i -> i % pool.size());
    }
    Map<Integer, List<Integer>> indicesByClass = new HashMap<>();
    Map<Integer, Integer> usedCounts = new HashMap<>();
    int[] selected = new int[count];
    int scannedCount = 0;
    for (int i = 0; i < count; i++) {
      int label = labelOf.applyAsInt(i);
      List<Integer> classIndices = indicesByClass.computeIfAbsent(label, _ -> new ArrayList<>());
      int occurrence = usedCounts.merge(label, 1, Integer::sum) - 1;
      for (; classIndices.size() <= occurrence && scannedCount < pool.size(); scannedCount++) {
        indicesByClass
            .computeIfAbsent(pool.label(scannedCount), _ -> new ArrayList<>())
            .add(scannedCount);
      }
      selected[i] =
          classIndices.isEmpty()
              ? i % pool.size()
              : classIndices.get(occurrence % classIndices.size());
    }
    return pool.select(count, i -> selected[i]);
  }
}

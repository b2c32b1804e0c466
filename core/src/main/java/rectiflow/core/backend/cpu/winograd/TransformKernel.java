package rectiflow.core.backend.cpu.winograd;

import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.apache.commons.math3.linear.RealMatrix;
import rectiflow.core.backend.cpu.simd.JitWarmup;
import rectiflow.core.backend.cpu.simd.Kernel;
import rectiflow.core.backend.cpu.simd.KernelGenerator;
import rectiflow.core.backend.cpu.simd.VectorValue;

/** The kernel that multiplies some buffers by a small matrix. Its inputs' slots come first. */
record TransformKernel(int inputCount, int outputCount, Kernel kernel) {
  private static final Map<RealMatrix, TransformKernel> CACHE = new ConcurrentHashMap<>();

  private record Term(double factor, VectorValue value) {}

  static TransformKernel of(RealMatrix matrix) {
    return CACHE.computeIfAbsent(matrix, TransformKernel::generate);
  }

  private static TransformKernel generate(RealMatrix matrix) {
    int inputCount = matrix.getColumnDimension();
    int outputCount = matrix.getRowDimension();
    Kernel kernel =
        KernelGenerator.generate(
            inputCount + outputCount,
            loop -> {
              List<VectorValue> values =
                  IntStream.range(0, inputCount).mapToObj(loop::load).toList();
              for (int output = 0; output < outputCount; output++) {
                Term sum = emitDotProduct(matrix.getRow(output), values);
                loop.store(
                    inputCount + output,
                    sum.factor == 1 ? sum.value : sum.value.times((float) sum.factor));
              }
            });
    JitWarmup.start(kernel, inputCount, outputCount).markRequired();
    return new TransformKernel(inputCount, outputCount, kernel);
  }

  /** The rows for opposite points differ only in the sign of their odd half, so they share both. */
  private static Term emitDotProduct(double[] row, List<VectorValue> values) {
    return emitSum(
        IntStream.of(0, 1)
            .mapToObj(parity ->
                IntStream.range(0, row.length)
                    .filter(i -> i % 2 == parity && row[i] != 0)
                    .mapToObj(i -> new Term(row[i], values.get(i)))
                    .toList())
            .filter(half -> !half.isEmpty())
            .map(TransformKernel::emitSum)
            .toList());
  }

  /** Factors out the smallest coefficient, which saves its multiplication. */
  private static Term emitSum(List<Term> terms) {
    Term smallest =
        Collections.min(
            terms.reversed(), Comparator.comparingDouble(term -> Math.abs(term.factor)));
    VectorValue sum = smallest.value;
    for (Term term : terms) {
      float factor = (float) (term.factor / smallest.factor);
      if (!term.equals(smallest)) {
        sum =
            factor == 1
                ? sum.plus(term.value)
                : factor == -1 ? sum.minus(term.value) : term.value.fma(sum.constant(factor), sum);
      }
    }
    return new Term(smallest.factor, sum);
  }
}

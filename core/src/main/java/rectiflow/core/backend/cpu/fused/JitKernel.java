package rectiflow.core.backend.cpu.fused;

import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import rectiflow.core.backend.cpu.simd.JitWarmup;
import rectiflow.core.backend.cpu.simd.Kernel;

/**
 * The fused kernel of an elementwise program. It is generated once the program has done enough work
 * to amortize compilation, and used after its {@link JitWarmup}. Its results are bitwise identical
 * to those of the {@link Interpreter}.
 */
final class JitKernel {
  /** This many vector operations take the interpreter about as long as compiling takes. */
  private static final long COMPILE_THRESHOLD = 40_000_000;

  private static final Map<ElementwiseProgram, JitKernel> CACHE = new ConcurrentHashMap<>();

  private final ElementwiseProgram program;
  private final AtomicLong remainingWork;
  private volatile @Nullable Kernel compiledKernel;

  private JitKernel(ElementwiseProgram program) {
    this.program = program;
    remainingWork = new AtomicLong(program.isVectorizable() ? COMPILE_THRESHOLD : Long.MAX_VALUE);
    // Tests set this property to cover kernels that would never reach the threshold.
    if (Boolean.getBoolean("rectiflow.eagerKernels") && program.isVectorizable()) {
      compiledKernel = program.toKernel();
    }
  }

  static JitKernel of(ElementwiseProgram program) {
    return CACHE.computeIfAbsent(program, JitKernel::new);
  }

  /** Records a task of {@code elementCount} elements, and returns the kernel if it is compiled. */
  @Nullable Kernel recordWorkAndGet(long elementCount) {
    if (remainingWork.get() > 0) {
      long work =
          Math.ceilDiv(elementCount, LANES)
              * (program.instructions().size() + program.outputs().size());
      long before = remainingWork.getAndAdd(-work);
      if (before > 0 && before <= work) {
        warmUp();
      }
    }
    return compiledKernel;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // A kernel whose warmup fails is never used.
  private void warmUp() {
    Kernel kernel = program.toKernel();
    JitWarmup.start(kernel, program.readCount(), program.outputs().size())
        .isCompiled
        .thenAccept(isCompiled -> compiledKernel = isCompiled ? kernel : null);
  }
}

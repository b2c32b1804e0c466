package rectiflow.core.backend.tornado;

import java.lang.reflect.Method;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import rectiflow.core.backend.BackendOptions;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/**
 * Compiles kernels on many threads. A plan compiles its tasks serially, so each kernel first goes
 * through a plan of its own, which fills TornadoVM's caches in memory and on disk.
 */
final class KernelCompiler {
  private final TornadoDevice device;
  private final Map<Kernel, Method> methods = new ConcurrentHashMap<>();

  KernelCompiler(TornadoDevice device) {
    this.device = device;
  }

  /** The method of each launch, whose segments are indices into {@code arrays}. */
  List<Method> compile(List<Launch> launches, List<FloatArray> arrays, BackendOptions options) {
    // TornadoVM specializes a kernel for the lengths of its arrays.
    Map<List<Object>, Launch> distinct = new LinkedHashMap<>();
    launches.forEach(
        launch -> distinct.putIfAbsent(List.of(launch.kernel(), launch.segments()), launch));
    Queue<Launch> pending =
        distinct.values().stream()
            .filter(launch -> !methods.containsKey(launch.kernel()))
            .sorted(Comparator.comparingInt(launch -> -launch.kernel().branches().size()))
            .collect(Collectors.toCollection(ConcurrentLinkedQueue::new));
    int kernelCount = pending.size();
    AtomicInteger compiledCount = new AtomicInteger();
    if (kernelCount > 0) {
      options.compileListener().reportProgress(0, kernelCount);
    }
    Runnable work =
        () -> {
          for (Launch launch = pending.poll(); launch != null; launch = pending.poll()) {
            precompile(launch, arrays);
            synchronized (compiledCount) {
              options
                  .compileListener()
                  .reportProgress(compiledCount.incrementAndGet(), kernelCount);
            }
          }
        };
    try (ForkJoinPool pool = new ForkJoinPool(options.threadCount())) {
      Stream.generate(() -> pool.submit(work))
          .limit(Math.min(options.threadCount(), kernelCount))
          .toList()
          .forEach(ForkJoinTask::join);
    }
    return launches.stream()
        .map(launch -> Objects.requireNonNull(methods.get(launch.kernel())))
        .toList();
  }

  private void precompile(Launch launch, List<FloatArray> arrays) {
    Method method =
        methods.computeIfAbsent(
            launch.kernel(), kernel -> KernelClass.define(kernel, ValueType::toTornadoClass));
    List<FloatArray> placeholders =
        launch.segments().stream()
            .map(segment -> PlanBuilder.createDeviceOnlyArray(arrays.get(segment).getSize()))
            .toList();
    PlanBuilder builder = new PlanBuilder();
    builder.graph.transferToDevice(DataTransferMode.UNDER_DEMAND, placeholders.toArray());
    builder.addLaunch(method, launch, placeholders);
    builder.build(device).withPreCompilation().freeDeviceMemory();
  }
}

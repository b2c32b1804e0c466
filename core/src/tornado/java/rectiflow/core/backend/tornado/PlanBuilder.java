package rectiflow.core.backend.tornado;

import java.lang.foreign.MemorySegment;
import java.lang.reflect.Method;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.ImmutableTaskGraph;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.WorkerGrid;
import uk.ac.manchester.tornado.api.WorkerGrid1D;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.enums.TornadoVMBackendType;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Builds an execution plan of one task graph. */
final class PlanBuilder {
  /** Division and square roots are then within 2 ulp, at a fraction of the instructions. */
  private static final String CUDA_FLAGS = "--prec-div=false --prec-sqrt=false --ftz=true";

  private static final AtomicLong GRAPH_COUNT = new AtomicLong();

  final TaskGraph graph = new TaskGraph("graph" + GRAPH_COUNT.getAndIncrement());
  private final KernelContext context = new KernelContext();
  private final GridScheduler grids = new GridScheduler();
  private int taskCount;

  /**
   * An array without host memory. TornadoVM takes only the size from an array that is never
   * transferred, so the address is never read.
   */
  @SuppressWarnings("restricted")
  static FloatArray createDeviceOnlyArray(int size) {
    return FloatArray.wrap(
        MemorySegment.ofAddress(Long.BYTES).reinterpret((long) size * Float.BYTES));
  }

  /** Adds a task whose parameters are the kernel context, the table and the arrays. */
  void addTask(
      Method kernel, int blockCount, int threadCount, IntArray table, List<FloatArray> arrays) {
    String name = "task" + taskCount++;
    WorkerGrid grid = new WorkerGrid1D(Math.multiplyExact(blockCount, threadCount));
    grid.setLocalWork(threadCount, 1, 1);
    grids.addWorkerGrid(graph.getTaskGraphName() + "." + name, grid);
    graph.task(name, kernel, Stream.concat(Stream.of(context, table), arrays.stream()).toArray());
  }

  /**
   * Adds a launch and returns its table, which the caller uploads once. TornadoVM would spend half
   * a microsecond in every run on each array that it uploads "on first execution".
   */
  IntArray addLaunch(Method kernel, Launch launch, List<FloatArray> arrays) {
    IntArray table =
        IntArray.fromArray(launch.table().stream().mapToInt(Integer::intValue).toArray());
    graph.transferToDevice(DataTransferMode.UNDER_DEMAND, table);
    addTask(kernel, launch.kernel().countBlocks(), launch.kernel().getThreadCount(), table, arrays);
    return table;
  }

  TornadoExecutionPlan build(TornadoDevice device) {
    return build(device, graph.snapshot());
  }

  TornadoExecutionPlan build(TornadoDevice device, ImmutableTaskGraph snapshot) {
    TornadoExecutionPlan plan = new TornadoExecutionPlan(snapshot);
    plan.withDevice(device)
        .withGridScheduler(grids)
        .withCompilerFlags(TornadoVMBackendType.CUDA, CUDA_FLAGS);
    return plan;
  }
}

package rectiflow.core.backend.tornado;

import java.lang.foreign.MemorySegment;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import rectiflow.core.backend.BackendOptions;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.enums.ProfilerMode;
import uk.ac.manchester.tornado.api.enums.TornadoVMBackendType;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** A program's launches as one task graph, which CUDA replays as one graph. */
final class TornadoExecutable implements Device.Executable {
  /** The profiler's log is the only source of each task's time. */
  private static final Pattern TASK_TIME =
      Pattern.compile("\\.task(\\d+)\": \\{[^}]*?\"TASK_KERNEL_TIME\": \"(\\d+)\"");

  /** The log grows with every profiled run and cannot be cleared, so only the first are timed. */
  private static final int MAX_TIMED_RUNS = 8;

  private final FloatArray inputs;
  private final FloatArray outputs;
  private final double[] seconds;
  private final @Nullable TornadoExecutionPlan plan;
  private int timedRunCount;

  TornadoExecutable(
      TornadoDevice device,
      Device.Binding binding,
      KernelCompiler compiler,
      BackendOptions options) {
    inputs = new FloatArray(binding.inputSize());
    outputs = new FloatArray(binding.outputSize());
    seconds = new double[binding.launches().size()];
    Arrays.fill(seconds, Double.POSITIVE_INFINITY);
    plan = binding.launches().isEmpty() ? null : buildPlan(device, binding, compiler, options);
  }

  private TornadoExecutionPlan buildPlan(
      TornadoDevice device,
      Device.Binding binding,
      KernelCompiler compiler,
      BackendOptions options) {
    PlanBuilder builder = new PlanBuilder();
    List<FloatArray> arrays = new ArrayList<>(List.of(inputs, outputs));
    for (Device.Segment each : binding.segments()) {
      TornadoSegment segment = (TornadoSegment) each;
      segment.shareWith(builder.graph);
      arrays.add(segment.array);
    }
    if (binding.inputSize() > 0) {
      builder.graph.transferToDevice(DataTransferMode.EVERY_EXECUTION, inputs);
    }
    List<Method> methods = compiler.compile(binding.launches(), arrays, options);
    Object[] tables = new Object[methods.size()];
    for (int i = 0; i < methods.size(); i++) {
      Launch launch = binding.launches().get(i);
      tables[i] =
          builder.addLaunch(
              methods.get(i), launch, launch.segments().stream().map(arrays::get).toList());
    }
    if (binding.outputSize() > 0) {
      builder.graph.transferToHost(DataTransferMode.EVERY_EXECUTION, outputs);
    }
    TornadoExecutionPlan built = builder.build(device);
    if (options.isProfiled()) {
      built.withProfiler(ProfilerMode.SILENT);
    } else if (device.getTornadoVMBackend() == TornadoVMBackendType.CUDA) {
      built.withCUDAGraph();
    }
    built.transferToDevice(tables);
    return built;
  }

  @Override
  public MemorySegment inputs() {
    return inputs.getSegment();
  }

  @Override
  public MemorySegment outputs() {
    return outputs.getSegment();
  }

  @Override
  public void run() {
    if (plan != null) {
      plan.execute();
    }
  }

  @Override
  public double[] runProfiled() {
    if (plan == null || timedRunCount == MAX_TIMED_RUNS) {
      run();
      return seconds;
    }
    Matcher matcher = TASK_TIME.matcher(plan.execute().getProfilerResult().getProfileLog());
    while (matcher.find()) {
      int task = Integer.parseInt(matcher.group(1));
      seconds[task] = Math.min(seconds[task], Long.parseLong(matcher.group(2)) / 1e9);
    }
    if (++timedRunCount == MAX_TIMED_RUNS) {
      plan.withoutProfiler();
    }
    return seconds;
  }

  @Override
  public void close() {
    if (plan != null) {
      plan.freeDeviceMemory();
    }
  }
}

package rectiflow.core.backend.cpu;

import static rectiflow.core.backend.cpu.simd.Simd.FLOATS;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.ProfileEntry;
import rectiflow.core.backend.Session;
import rectiflow.core.backend.cpu.fused.FusedJob;
import rectiflow.core.backend.cpu.gemm.Gemm;
import rectiflow.core.backend.cpu.runtime.CopyJob;
import rectiflow.core.backend.cpu.runtime.Job;
import rectiflow.core.backend.cpu.runtime.Profiler;
import rectiflow.core.backend.cpu.runtime.WorkerPool;
import rectiflow.core.backend.cpu.runtime.Workspace;
import rectiflow.core.backend.cpu.simd.JitWarmup;
import rectiflow.core.backend.cpu.simd.MemoryOps;
import rectiflow.core.backend.cpu.simd.TransposeKernel;
import rectiflow.core.backend.host.Executable;
import rectiflow.core.backend.host.HostMemory;
import rectiflow.core.backend.host.HostSession;
import rectiflow.core.backend.host.SharedArena;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.plan.Step;

/** Compiles each step to parallel jobs once, and replays them on each run. */
final class CpuBackend implements Backend {
  private final WorkerPool workers;

  // The workers run one program at a time.
  private final SharedArena activationArena = new SharedArena();
  private final SharedArena workspaceArena = new SharedArena();

  private final Profiler profile = new Profiler();

  static {
    Gemm.warmUp();
    MemoryOps.warmUp();
    TransposeKernel.warmUp();
  }

  CpuBackend(int threadCount) {
    workers = new WorkerPool(threadCount);
  }

  @Override
  public String description() {
    return String.format(
        Locale.ROOT,
        "cpu (%d thread%s, %d-bit vectors)",
        workers.threadCount(),
        workers.threadCount() == 1 ? "" : "s",
        FLOATS.vectorBitSize());
  }

  @Override
  public void checkMemory(Graph graph) {
    HostSession.createPlan(graph);
  }

  @Override
  public Optional<List<ProfileEntry>> profile() {
    return Optional.of(profile.getEntries());
  }

  @Override
  public Session newSession() {
    return new HostSession(this::compile, activationArena);
  }

  private Executable compile(
      List<Step> steps, Function<Node, MemorySegment> buffers, HostMemory memory) {
    Workspace workspace =
        new Workspace(workers.threadCount(), steps, buffers, memory, workspaceArena);
    WorkerPool.Stage[] stages =
        steps.stream()
            .map(step ->
                new WorkerPool.Stage(
                    createJobs(step, workspace).toArray(Job[]::new), profile.getCounter(step)))
            .toArray(WorkerPool.Stage[]::new);
    WorkerPool.Stage[] preparation = {
      new WorkerPool.Stage(workspace.preparations().toArray(Job[]::new), profile.preparation)
    };
    long scratchSize =
        Stream.concat(Arrays.stream(stages), Arrays.stream(preparation))
            .flatMap(stage -> Arrays.stream(stage.jobs()))
            .mapToLong(Job::scratchSize)
            .max()
            .orElse(0);
    long[] scratch =
        LongStream.generate(() -> workspace.allocate(scratchSize))
            .limit(workers.threadCount())
            .toArray();
    long flops = (long) Arrays.stream(stages).mapToDouble(stage -> stage.counter().flops).sum();
    return weightsChanged -> {
      JitWarmup.awaitRequired(flops);
      if (weightsChanged) {
        workers.run(preparation, scratch);
      }
      workers.run(stages, scratch);
    };
  }

  private static List<Job> createJobs(Step step, Workspace workspace) {
    return switch (step) {
      case Step.Fused fused -> FusedJob.createJobs(fused, workspace);
      case Step.Convolve convolve -> ConvDispatcher.createJobs(convolve, workspace);
      case Step.Composite _ -> throw new AssertionError(step + " was not decomposed");
      case Step.Copy copy ->
          List.of(
              new CopyJob(
                  workspace.getAddress(copy.source()),
                  copy.from(),
                  workspace.getAddress(copy.target()),
                  copy.to()));
    };
  }

  @Override
  public void close() {
    workers.close();
  }
}

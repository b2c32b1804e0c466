package rectiflow.core.backend.tornado;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.common.Preconditions;
import rectiflow.core.graph.Node;

/**
 * A compiled plan. Small inputs are uploaded by the run itself, and large ones when they are
 * written, to the half of their staging variable that the latest run does not read.
 */
final class DeviceProgram implements Program {
  /** What a program needs from its session. */
  interface Owner {
    /** Runs an action while no other session uses the device. */
    void runExclusively(Runnable action);

    /** Writes a range of a variable that is on the device. */
    void upload(Node variable, int offset, float[] values);

    void launch(Device.Executable executable);
  }

  /** One thread, because TornadoVM creates a command queue for each. */
  private static final Executor UPLOAD_THREAD =
      Executors.newSingleThreadExecutor(
          Thread.ofPlatform().daemon().name("rectiflow-upload").factory());

  private static final class StagedInput {
    final StagedInputTask task;
    int halfInUse;
    int latestHalf;

    StagedInput(StagedInputTask task) {
      this.task = task;
    }
  }

  private final Device.Executable executable;
  private final Owner session;

  /** The small inputs wait here, since a run may still be reading the executable's own. */
  private final MemorySegment pendingInputs;

  private final Map<Node, MemorySegment> inputs;
  private final Map<Node, MemorySegment> outputs;
  private final Map<Node, StagedInput> stagedInputs = new HashMap<>();
  private boolean hasRun;

  /** Whether the upload thread is writing on behalf of a run, which holds the lock for both. */
  private boolean isOverlapping;

  DeviceProgram(Owner session, DevicePlan plan, Device.Executable executable) {
    this.session = session;
    this.executable = executable;
    pendingInputs = Arena.ofAuto().allocate(executable.inputs().byteSize(), Float.BYTES);
    inputs = slice(plan.inputs(), pendingInputs);
    // A reused executable still holds the outputs of its last program.
    outputs = slice(plan.outputs(), executable.outputs().fill((byte) 0));
    plan.stagedInputs().forEach(task -> stagedInputs.put(task.input, new StagedInput(task)));
  }

  @Override
  public void write(Node input, float[] values) {
    Preconditions.requireInput(input, values);
    StagedInput staged = stagedInputs.get(input);
    if (staged != null) {
      staged.latestHalf = 1 - staged.halfInUse;
      Runnable upload =
          () ->
              session.upload(staged.task.halves.node(), staged.latestHalf * values.length, values);
      if (isOverlapping) {
        upload.run();
      } else {
        session.runExclusively(upload);
      }
      write(staged.task.selector.node(), new float[] {staged.latestHalf});
    }
    MemorySegment target = inputs.get(input);
    if (target != null) {
      MemorySegment.copy(values, 0, target, JAVA_FLOAT, 0, values.length);
    }
  }

  @Override
  public void run() {
    session.runExclusively(() -> {
      commitInputs();
      session.launch(executable);
    });
  }

  @Override
  public void run(Runnable writeNextInputs) {
    // The first run records the CUDA graph, during which no other thread may use the driver.
    if (stagedInputs.isEmpty() || !hasRun) {
      Program.super.run(writeNextInputs);
      return;
    }
    session.runExclusively(() -> {
      commitInputs();
      isOverlapping = true;
      CompletableFuture<Void> writing = CompletableFuture.runAsync(writeNextInputs, UPLOAD_THREAD);
      try {
        session.launch(executable);
      } finally {
        writing.whenComplete((_, _) -> isOverlapping = false).join();
      }
    });
  }

  @Override
  public void read(Node output, float[] values) {
    Preconditions.requireOutput(outputs.containsKey(output), output, values);
    MemorySegment.copy(
        Objects.requireNonNull(outputs.get(output)), JAVA_FLOAT, 0, values, 0, values.length);
  }

  private void commitInputs() {
    executable.inputs().copyFrom(pendingInputs);
    stagedInputs.values().forEach(staged -> staged.halfInUse = staged.latestHalf);
    hasRun = true;
  }

  private static Map<Node, MemorySegment> slice(SegmentLayout layout, MemorySegment memory) {
    Map<Node, MemorySegment> slices = new HashMap<>();
    layout
        .addresses()
        .forEach((buffer, address) ->
            slices.put(buffer.node(), memory.asSlice((long) address.offset() * Float.BYTES)));
    return slices;
  }
}

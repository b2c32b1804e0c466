package rectiflow.core.backend.tornado;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Runs one block of a kernel on the calling thread, with a coroutine for each device thread. A warp
 * runs all the way to the next barrier before another starts, and shared memory starts as NaN, so a
 * missing barrier shows in the result.
 */
final class EmulatedBlock {
  private static final MethodHandle CREATE;
  private static final MethodHandle RESUME;
  private static final MethodHandle SUSPEND;

  // Virtual threads would do, but a switch between them costs ten times as much.
  static {
    try {
      Class<?> scopeType = Class.forName("jdk.internal.vm.ContinuationScope");
      Class<?> type = Class.forName("jdk.internal.vm.Continuation");
      Object scope = scopeType.getConstructor(String.class).newInstance("kernel");
      MethodHandles.Lookup lookup = MethodHandles.lookup();
      CREATE =
          lookup
              .unreflectConstructor(type.getConstructor(scopeType, Runnable.class))
              .bindTo(scope)
              .asType(MethodType.methodType(Object.class, Runnable.class));
      RESUME =
          lookup
              .unreflect(type.getMethod("run"))
              .asType(MethodType.methodType(void.class, Object.class));
      SUSPEND =
          lookup
              .unreflect(type.getMethod("yield", scopeType))
              .bindTo(scope)
              .asType(MethodType.methodType(void.class));
    } catch (ReflectiveOperationException failure) {
      throw new LinkageError(
          "the tests need --add-exports java.base/jdk.internal.vm=ALL-UNNAMED", failure);
    }
  }

  /** Why a thread last stopped. */
  enum State {
    AT_WARP_OPERATION,
    AT_BARRIER,
    FINISHED
  }

  private EmulatedBlock() {}

  static void run(Kernel kernel, int block, Consumer<EmulatedThread> body) {
    float[] shared = new float[kernel.getSharedSize()];
    Arrays.fill(shared, Float.NaN);
    List<List<EmulatedThread>> warps = new ArrayList<>();
    for (int first = 0; first < kernel.getThreadCount(); first += WarpTile.WARP_SIZE) {
      float[][][] exchange = new float[2][WarpTile.WARP_SIZE][];
      warps.add(
          IntStream.range(first, first + WarpTile.WARP_SIZE)
              .mapToObj(thread -> new EmulatedThread(block, thread, shared, exchange))
              .toList());
    }
    if (shared.length == 0) {
      warps.forEach(warp -> warp.forEach(body));
      return;
    }
    try {
      runWarps(block % 2 == 0 ? warps : warps.reversed(), body);
    } catch (Throwable failure) {
      throw new AssertionError("block " + block + " failed", failure);
    }
  }

  static void suspend() {
    try {
      SUSPEND.invokeExact();
    } catch (Throwable failure) {
      throw new AssertionError(failure);
    }
  }

  private static void runWarps(List<List<EmulatedThread>> warps, Consumer<EmulatedThread> body)
      throws Throwable {
    for (List<EmulatedThread> warp : warps) {
      for (EmulatedThread thread : warp) {
        thread.coroutine = (Object) CREATE.invokeExact((Runnable) () -> body.accept(thread));
      }
    }
    Set<State> states = Set.of();
    while (!states.contains(State.FINISHED)) {
      states = new HashSet<>();
      for (List<EmulatedThread> warp : warps) {
        states.add(runToBarrier(warp));
      }
      assertThat(states).as("the warps' states at a barrier").hasSize(1);
    }
  }

  private static State runToBarrier(List<EmulatedThread> warp) throws Throwable {
    EmulatedThread first = warp.getFirst();
    do {
      for (EmulatedThread thread : warp) {
        thread.state = State.FINISHED;
        RESUME.invokeExact(thread.coroutine);
        if (thread.state != first.state) {
          throw new AssertionError("a warp diverged: " + thread.state + " and " + first.state);
        }
      }
    } while (first.state == State.AT_WARP_OPERATION);
    return first.state;
  }
}

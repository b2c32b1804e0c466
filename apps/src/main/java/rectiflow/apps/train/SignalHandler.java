package rectiflow.apps.train;

import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import rectiflow.flows.Team;

/**
 * Turns SIGINT and SIGTERM into a request to stop, until it is closed. A shutdown hook would not
 * work, since other hooks may release the device while it saves.
 */
final class SignalHandler implements AutoCloseable {
  /** The shell's exit statuses for these signals. */
  private static final Map<String, Integer> EXIT_STATUSES = Map.of("INT", 130, "TERM", 143);

  private final Team team;
  private final float[] statuses;
  private final Map<String, Object> previousHandlers = new HashMap<>();
  private volatile int status;
  private @Nullable Runnable exitCallback;

  /**
   * Installs the handlers if {@code isEnabled}, and otherwise leaves signals to the application.
   */
  SignalHandler(Team team, boolean isEnabled) {
    this.team = team;
    statuses = new float[team.size()];
    if (isEnabled) {
      EXIT_STATUSES.forEach((signal, code) ->
          previousHandlers.put(
              signal, installHandler(signal, (Runnable) () -> receiveSignal(code))));
    }
  }

  /** The exit status of a signal that this process has received, or 0. */
  int getStatus() {
    return status;
  }

  /** The exit status of a signal that any process has received, or 0. All must call it together. */
  int allReduceStatus() {
    Arrays.fill(statuses, 0);
    statuses[team.rank()] = status;
    team.sum(statuses);
    float maxStatus = 0;
    for (float value : statuses) {
      maxStatus = Math.max(maxStatus, value);
    }
    return (int) maxStatus;
  }

  /**
   * For long work during which nothing can be lost: until this is called with null, a signal runs
   * the callback and exits. One of several processes continues instead, since the others wait for
   * it.
   */
  synchronized void setExitCallback(@Nullable Runnable callback) {
    exitCallback = callback;
  }

  private synchronized void receiveSignal(int code) {
    if (status == 0) {
      status = code;
    }
    if (exitCallback != null && team.size() == 1) {
      exitCallback.run();
      System.exit(status);
    }
  }

  @Override
  public void close() {
    previousHandlers.forEach(SignalHandler::installHandler);
  }

  /**
   * Installs a Runnable, or a handler that an earlier call returned. The JDK exports
   * sun.misc.Signal for this use, but naming it causes a compiler warning that cannot be
   * suppressed.
   */
  private static Object installHandler(String name, Object handler) {
    try {
      Class<?> signalType = Class.forName("sun.misc.Signal");
      Class<?> handlerType = Class.forName("sun.misc.SignalHandler");
      Object installed =
          handler instanceof Runnable action
              ? MethodHandleProxies.asInterfaceInstance(
                  handlerType,
                  MethodHandles.dropArguments(
                      MethodHandles.publicLookup()
                          .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
                          .bindTo(action),
                      0,
                      signalType))
              : handler;
      return signalType
          .getMethod("handle", signalType, handlerType)
          .invoke(null, signalType.getConstructor(String.class).newInstance(name), installed);
    } catch (ReflectiveOperationException exception) {
      throw new LinkageError("this JVM cannot handle signals", exception);
    }
  }
}

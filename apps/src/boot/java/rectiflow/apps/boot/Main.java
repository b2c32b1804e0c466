package rectiflow.apps.boot;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Starts the CLI from plain {@code java -jar}. It loads the Vector API, and restarts the JVM if
 * that is older than JDK 25 or lacks an installed TornadoVM.
 */
public final class Main {
  private static final int MIN_JAVA_VERSION = 25;
  private static final String PARENT_PID_PROPERTY = "rectiflow.restartedBy";

  private static final long POLL_INTERVAL_NANOS = 100_000_000;

  private Main() {}

  /** Runs a command, and exits with its status. */
  public static void main(String[] arguments)
      throws IOException, InterruptedException, ReflectiveOperationException {
    boolean isTornadoMissing =
        !System.getenv().getOrDefault("TORNADOVM_HOME", "").isEmpty()
            && ModuleLayer.boot().findModule("tornado.runtime").isEmpty();
    Long parentPid = Long.getLong(PARENT_PID_PROPERTY);
    if (parentPid != null) {
      Thread watcher = new Thread(() -> haltWhenParentExits(parentPid));
      watcher.setDaemon(true);
      watcher.start();
    } else if (Runtime.version().feature() < MIN_JAVA_VERSION || isTornadoMissing) {
      System.exit(restart(arguments));
    }
    // A manifest cannot add a module, but it can export the class that loads one at run time.
    Class.forName("jdk.internal.module.Modules")
        .getMethod("loadModule", String.class)
        .invoke(null, "jdk.incubator.vector");
    Class.forName("rectiflow.apps.cli.Cli")
        .getMethod("main", String[].class)
        .invoke(null, (Object) arguments);
  }

  /**
   * Halts this process as soon as its parent is killed, which releases the run directory's lock. It
   * polls, because {@link ProcessHandle#onExit} can take seconds.
   */
  private static void haltWhenParentExits(long parentPid) {
    while (ProcessHandle.current()
        .parent()
        .filter(parent -> parent.pid() == parentPid)
        .isPresent()) {
      LockSupport.parkNanos(POLL_INTERVAL_NANOS);
    }
    Runtime.getRuntime().halt(1);
  }

  /** Runs the jar in a child process, through the bundled copy of the launcher script. */
  private static int restart(String[] arguments) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>();
    try (InputStream script = Main.class.getResourceAsStream("java")) {
      command.addAll(List.of("sh", "-c", new String(script.readAllBytes(), UTF_8), "java"));
    }
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.addAll(
        List.of(
            "-D" + PARENT_PID_PROPERTY + "=" + ProcessHandle.current().pid(),
            "-jar",
            System.getProperty("java.class.path")));
    command.addAll(List.of(arguments));
    Process child;
    try {
      child = new ProcessBuilder(command).inheritIO().start();
    } catch (IOException noShell) {
      System.err.println(
          "rectiflow: use Java "
              + MIN_JAVA_VERSION
              + " or newer (https://adoptium.net); with TORNADOVM_HOME set, use 'tornado -jar'");
      return 1;
    }
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(() -> {
              // The child writes a checkpoint before it exits.
              child.destroy();
              child.onExit().join();
            }));
    return child.waitFor();
  }
}

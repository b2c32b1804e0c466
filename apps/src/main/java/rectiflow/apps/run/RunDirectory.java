package rectiflow.apps.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import rectiflow.apps.config.ConfigJson;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.io.AtomicFile;
import rectiflow.apps.mpi.Cluster;
import rectiflow.apps.terminal.ShellQuoting;
import rectiflow.core.InvalidInputException;

/** The directory of one training run. */
public record RunDirectory(Path path) {
  private static final String LOCK_FILE = ".lock";
  private static final Pattern PREVIEW_NAME = Pattern.compile("step-([0-9]{7,18})\\.png");

  /** Creates the first of {@code name-1}, {@code name-2} and so on that does not exist. */
  public static RunDirectory createNumbered(Cluster cluster, Path parent, String name)
      throws IOException {
    return new RunDirectory(
        Path.of(cluster.broadcast(() -> createNumbered(parent, name).toString())));
  }

  private static Path createNumbered(Path parent, String name) throws IOException {
    Files.createDirectories(parent);
    int number = 1;
    while (true) {
      try {
        return Files.createDirectory(parent.resolve(name + "-" + number));
      } catch (FileAlreadyExistsException _) {
        number++;
      }
    }
  }

  /** Whether a path names one of the files that training writes, in any run. */
  public static boolean isRunFile(Path file) throws IOException {
    if (!Files.exists(file)) {
      return false;
    }
    Path real = file.toRealPath();
    Path parent = real.getParent();
    Path entry = parent != null && parent.endsWith(RunFile.PREVIEWS.relativePath) ? parent : real;
    return Files.exists(entry.resolveSibling(RunFile.CONFIG.relativePath))
        && Stream.of(RunFile.values()).anyMatch(runFile -> entry.endsWith(runFile.relativePath));
  }

  /** The path of one of its files. */
  public Path resolve(RunFile file) {
    return path.resolve(file.relativePath);
  }

  /** Whether one of its files exists. */
  public boolean contains(RunFile file) {
    return Files.exists(resolve(file));
  }

  /** The run of one of a reflow's earlier rounds. */
  public RunDirectory getRound(int number) {
    return new RunDirectory(path.resolve("round-" + number));
  }

  /** Whether a run has been started here. */
  public boolean isRun() {
    return Files.isRegularFile(resolve(RunFile.CONFIG));
  }

  /** Throws if anything is stored at this path. */
  public void requireUnused() throws IOException {
    // A process that was killed before it wrote its config has left nothing to keep.
    if (Files.exists(path)
        && !(Files.isDirectory(path)
            && listEntries(path).stream()
                .allMatch(file -> file.endsWith(LOCK_FILE) || AtomicFile.isTemporary(file)))) {
      throw new InvalidInputException(
          "%s already exists and will not be overwritten; choose another --out%s",
          path, isRun() ? ", or continue it with --resume" : "");
    }
  }

  /** Starts a run by writing its config, and returns the directory's lock. */
  public Closeable create(RunConfig config) throws IOException {
    requireUnused();
    Files.createDirectories(path);
    Closeable lock = acquireLock();
    try {
      requireUnused();
      writeConfig(config);
      AtomicFile.sync(path.resolve(".."));
      return lock;
    } catch (IOException | RuntimeException exception) {
      lock.close();
      throw exception;
    }
  }

  /** Returns the lock of an existing run. */
  public Closeable reopen() throws IOException {
    requireRun();
    return acquireLock();
  }

  /** The operating system releases the lock when its process ends, even by a crash. */
  private Closeable acquireLock() throws IOException {
    FileChannel channel =
        FileChannel.open(
            path.resolve(LOCK_FILE), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
    boolean isAcquired = false;
    try {
      isAcquired = channel.tryLock() != null;
    } catch (OverlappingFileLockException _) {
      // This process holds it already.
      isAcquired = false;
    } finally {
      if (!isAcquired) {
        channel.close();
      }
    }
    if (!isAcquired) {
      throw new InvalidInputException(
          "another process is training in %s; wait for it to end, or stop it", path);
    }
    return channel;
  }

  /** Reads the config, in the current format and with the paths of data that moved with the run. */
  public RunConfig readConfig() throws IOException {
    requireRun();
    RunConfig config =
        ConfigJson.parse(Files.readAllBytes(resolve(RunFile.CONFIG)), resolve(RunFile.CONFIG));
    return config.withData(config.data().relocate(path));
  }

  /** Writes the config. The caller holds the lock. */
  public void writeConfig(RunConfig config) throws IOException {
    String text =
        ConfigJson.MAPPER
                .writerWithDefaultPrettyPrinter()
                .writeValueAsString(config.withData(config.data().relocate(path)))
            + "\n";
    try {
      AtomicFile.writeSynced(resolve(RunFile.CONFIG), out -> out.write(text.getBytes(UTF_8)));
    } catch (IOException exception) {
      throw AtomicFile.wrapWriteError(resolve(RunFile.CONFIG), exception, "rerun the command");
    }
  }

  /** Deletes temporary files, and the previews of steps that will be taken again. */
  public void discardAfter(long step) throws IOException {
    List<Path> stale = new ArrayList<>(listPreviews().tailMap(step + 1).values());
    Stream.concat(listEntries(path).stream(), listEntries(resolve(RunFile.PREVIEWS)).stream())
        .filter(AtomicFile::isTemporary)
        .forEach(stale::add);
    for (Path file : stale) {
      Files.deleteIfExists(file);
    }
  }

  /** Deletes the report and the images that describe the current model. */
  public void deleteReport() throws IOException {
    for (RunFile file :
        List.of(
            RunFile.REPORT,
            RunFile.SAMPLES,
            RunFile.ANIMATION,
            RunFile.TRAJECTORIES,
            RunFile.LOSS_CHART,
            RunFile.QUALITY_CHART,
            RunFile.NEIGHBORS)) {
      Files.deleteIfExists(resolve(file));
    }
  }

  /** The previews that exist, by step. */
  public SortedMap<Long, Path> listPreviews() throws IOException {
    SortedMap<Long, Path> previews = new TreeMap<>();
    for (Path file : listEntries(resolve(RunFile.PREVIEWS))) {
      Matcher name = PREVIEW_NAME.matcher(String.valueOf(file.getFileName()));
      if (name.matches()) {
        previews.put(Long.parseLong(name.group(1)), file);
      }
    }
    return previews;
  }

  /** The path of a step's preview, whose directory it creates. */
  public Path preparePreview(long step) throws IOException {
    return Files.createDirectories(resolve(RunFile.PREVIEWS))
        .resolve(String.format(Locale.ROOT, "step-%07d.png", step));
  }

  /** The end of a message, with the command that resumes this run. */
  public String formatResumeHint() {
    return "continue with: ./rectiflow train --resume " + ShellQuoting.quote(path);
  }

  /**
   * The end of a message for a run that cannot be resumed. A student's weights start no new run.
   */
  public String formatRestartHint(RunConfig config) {
    return "start a new run"
        + (config.hasTeacher() ? "" : " with --init " + resolve(RunFile.MODEL));
  }

  private void requireRun() {
    if (!isRun()) {
      throw new InvalidInputException(
          "%s is not a run: %s; name a directory that 'train' created, or start one with 'train --out'",
          path,
          Files.exists(path) ? "it has no " + RunFile.CONFIG.relativePath : "it does not exist");
    }
  }

  private static List<Path> listEntries(Path directory) throws IOException {
    if (!Files.isDirectory(directory)) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.toList();
    }
  }
}

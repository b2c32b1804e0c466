package rectiflow.apps;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.api.io.TempDir;
import rectiflow.nn.weights.Safetensors;
import rectiflow.nn.weights.Weights;

/** Runs the packaged product under mpirun. */
@EnabledIf(value = "hasOpenMpi", disabledReason = "Open MPI is not installed")
@Timeout(120)
class MpiIT {
  private static final String LAUNCHER = Path.of("../rectiflow").toAbsolutePath().toString();
  private static final String TRAIN = "train --data moons --width 16 --batch 31 --no-report";

  @TempDir Path directory;
  private final List<Process> started = new ArrayList<>();

  static boolean hasOpenMpi() {
    return Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
        .anyMatch(
            bin -> Files.exists(Path.of(bin, "ompi_info")) && Files.exists(Path.of(bin, "mpirun")));
  }

  @AfterEach
  void terminateRemainingProcesses() {
    for (Process process : started) {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly();
    }
  }

  @Test
  void twoRanksMatchSingleProcessInTrainReflowAndSample() throws Exception {
    String reflow = "reflow one --rounds 2 --steps 10 --pairs 300 --pair-steps 4 --no-report";
    runSuccessfully(1, TRAIN + " --steps 20 --out one");
    assertThat(runSuccessfully(2, TRAIN + " --steps 20"))
        .containsOnlyOnce("2 processes on 1 machine");
    assertThat(directory.resolve("runs/moons-2")).doesNotExist();
    assertSameModels("runs/moons-1", "one");

    runSuccessfully(1, reflow + " --out straight");
    runSuccessfully(2, reflow + " --out divided");
    assertThat(directory.resolve("divided/round-1/pairs.bin"))
        .hasSameBinaryContentAs(directory.resolve("straight/round-1/pairs.bin"));
    assertSameModels("divided/round-1", "straight/round-1");

    runSuccessfully(1, "sample divided --count 7 --out one.csv");
    runSuccessfully(2, "sample divided --count 7 --out two.csv");
    assertThat(directory.resolve("two.csv")).hasSameBinaryContentAs(directory.resolve("one.csv"));
  }

  @Test
  void jobExitsWithAnyRankAndResumesWithDifferentRankCount() throws Exception {
    String train = TRAIN + " --steps 1000000000 --schedule constant --checkpoint-every 50";
    Process killed = start(2, train + " --out run");
    awaitStep(killed, 1);
    killed.children().toList().getLast().destroyForcibly();
    assertThat(killed.waitFor(20, TimeUnit.SECONDS)).isTrue();
    assertThat(killed.exitValue()).isNotZero();

    long saved = readCheckpointStep();
    Process stopped = start(3, "train --resume run");
    awaitStep(stopped, saved + 1);
    stopped.children().toList().getLast().destroy();
    assertThat(stopped.waitFor()).as(readLog()).isEqualTo(143);
    assertThat(readLog()).contains("Resuming at step").containsOnlyOnce("Stopped and saved");

    String steps = " --steps " + (readCheckpointStep() + 10);
    runSuccessfully(1, "train --resume run" + steps);
    runSuccessfully(1, train + steps + " --out whole");
    assertSameModels("run", "whole");
  }

  @Test
  void ranksWithMismatchedOptionsOrDataAreRejected() throws Exception {
    assertThat(start(List.of(TRAIN + " --seed 1", TRAIN + " --seed 2")).waitFor()).isEqualTo(2);
    assertThat(readLog()).containsOnlyOnce("different options").contains("--seed 1", "--seed 2");
    assertThat(start(List.of(TRAIN, TRAIN + " --data spirals")).waitFor()).isEqualTo(2);
    assertThat(readLog()).containsOnlyOnce("different data");
    assertThat(directory.resolve("runs")).doesNotExist();
  }

  private void assertSameModels(String run, String expected) throws IOException {
    Weights actual = Safetensors.read(directory.resolve(run).resolve("model.safetensors"));
    Safetensors.read(directory.resolve(expected).resolve("model.safetensors"))
        .tensors()
        .forEach((name, tensor) ->
            assertThat(actual.get(name).toArray())
                .as(name)
                .containsExactly(tensor.toArray(), within(1e-3f)));
  }

  private long readCheckpointStep() throws IOException {
    Path checkpoint = directory.resolve("run/checkpoint.safetensors");
    return Files.exists(checkpoint)
        ? Long.parseLong(Safetensors.read(checkpoint).metadata().getOrDefault("steps", ""))
        : 0;
  }

  private void awaitStep(Process job, long step) throws IOException, InterruptedException {
    while (readCheckpointStep() < step) {
      assertThat(job.isAlive()).as(readLog()).isTrue();
      Thread.sleep(20);
    }
  }

  private String readLog() throws IOException {
    return Files.readString(directory.resolve("log"));
  }

  private String runSuccessfully(int processes, String command)
      throws IOException, InterruptedException {
    assertThat(start(processes, command).waitFor()).as(readLog()).isZero();
    return readLog();
  }

  private Process start(int processes, String command) throws IOException {
    return start(Stream.generate(() -> command).limit(processes).toList());
  }

  /** Starts a process for each command, and a single one without mpirun. */
  private Process start(List<String> commands) throws IOException {
    List<String> words = new ArrayList<>();
    if (commands.size() > 1) {
      words.add("mpirun");
      if ("root".equals(System.getProperty("user.name"))) {
        words.add("--allow-run-as-root");
      }
      // Open MPI counts cores, of which each may be two of Java's processors.
      if (2 * commands.size() > Runtime.getRuntime().availableProcessors()) {
        words.add("--oversubscribe");
      }
    }
    for (String command : commands) {
      words.addAll(commands.size() > 1 ? List.of("-n", "1") : List.of());
      words.add(LAUNCHER);
      words.addAll(List.of(command.split(" ")));
      words.add(":");
    }
    words.removeLast();
    ProcessBuilder builder =
        new ProcessBuilder(words)
            .directory(directory.toFile())
            .redirectErrorStream(true)
            .redirectOutput(directory.resolve("log").toFile());
    builder.environment().remove("TORNADOVM_HOME");
    started.add(builder.start());
    return started.getLast();
  }
}

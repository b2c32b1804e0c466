package rectiflow.apps;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Starts the packaged product as a user does. */
class LauncherIT {
  private static final Path ROOT = Path.of("..").toAbsolutePath().normalize();
  private static final String LAUNCHER = ROOT.resolve("rectiflow").toString();
  private static final List<String> PLAIN_JAR =
      List.of(
          Path.of(System.getProperty("java.home"), "bin", "java").toString(),
          "-jar",
          ROOT.resolve("apps/target/apps.jar").toString());

  @TempDir Path directory;

  private record Result(int status, String output) {}

  @Test
  void plainJarTrainsWithVectorApiWithoutWarning() throws Exception {
    Result result = run(Map.of(), train(PLAIN_JAR, "--steps 2 --width 2 --no-report"));
    assertThat(result.status).as(result.output).isZero();
    assertThat(result.output).contains("-bit vectors").doesNotContain("WARNING");
    assertThat(directory.resolve("runs/digits-1/model.safetensors")).isNotEmptyFile();
  }

  @Test
  void directoryDoesNotShadowBuiltInDatasetOfRun() throws Exception {
    run(Map.of(), LAUNCHER, "train", "--data=moons", "--steps=2", "--no-report", "--out=run");
    ImageFiles.write(directory.resolve("moons/plot.png"), 8, 8, (y, x) -> x * y);

    Result resumed = run(Map.of(), LAUNCHER, "train", "--resume=run", "--steps=3");
    Result evaluation = run(Map.of(), LAUNCHER, "eval", "run", "--count=10", "--curve=none");

    assertThat(resumed.status).as(resumed.output).isZero();
    assertThat(evaluation.output).contains("against moons");
  }

  @Test
  void launcherResolvesSymlinkAndForwardsArgumentsAndExitStatus() throws Exception {
    Path link = Files.createSymbolicLink(directory.resolve("link"), Path.of(LAUNCHER));
    Result result =
        run(
            Map.of(
                "JAVA_HOME", System.getProperty("java.home"), "JAVA_TOOL_OPTIONS", "-XX:+UseG1GC"),
            link.toString(),
            "sample",
            "no such run");
    assertThat(result.status).isEqualTo(2);
    assertThat(result.output).contains("no such run is not a run");
  }

  @Test
  void launcherFindsSupportedJdkOrReportsItsAbsence() throws Exception {
    Path old = createFakeJdk("jdk-17", "17.0.15");
    Map<String, String> environment =
        Map.of(
            "JAVA_HOME",
            old.toString(),
            "PATH",
            old.resolve("bin") + ":/usr/bin:/bin",
            "RECTIFLOW_JDK_DIRS",
            directory.toString());
    Result without = run(environment, LAUNCHER, "devices");
    assertThat(without.status).isEqualTo(1);
    assertThat(without.output).contains("no JDK 25", "adoptium.net");
    Path recent = createFakeJdk("my jdk", "26");
    assertThat(run(environment, ROOT.resolve("scripts/java").toString(), "--home").output)
        .isEqualTo(recent + "\n");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void stoppedOrKilledRunResumesBitwise(boolean kill) throws Exception {
    String options =
        "--data moons --width 16 --threads 1 --steps 1000 --checkpoint-every 100 --no-report";
    Path log = directory.resolve("log");
    Process process =
        createProcessBuilder(Map.of(), train(PLAIN_JAR, options + " --out cut"))
            .redirectOutput(log.toFile())
            .start();
    try {
      while (process.isAlive() && !Files.exists(directory.resolve("cut/checkpoint.safetensors"))) {
        Thread.sleep(2);
      }
      assertThat(kill ? process.toHandle().destroyForcibly() : process.toHandle().destroy())
          .isTrue();
      assertThat(process.waitFor()).isEqualTo(kill ? 137 : 143);
    } finally {
      process.destroyForcibly();
    }
    assertThat(Files.readString(log).contains("train --resume cut")).isEqualTo(!kill);
    assertThat(run(Map.of(), train(List.of(LAUNCHER), "--resume cut")).output)
        .contains("Resuming at step");
    run(Map.of(), train(List.of(LAUNCHER), options + " --out whole"));
    assertThat(directory.resolve("cut/model.safetensors"))
        .hasSameBinaryContentAs(directory.resolve("whole/model.safetensors"));
  }

  private static String[] train(List<String> start, String options) {
    return Stream.concat(start.stream(), Stream.of(("train " + options).split(" ")))
        .toArray(String[]::new);
  }

  private Path createFakeJdk(String name, String version) throws IOException {
    Path home = directory.resolve(name);
    assertThat(
            Files.createFile(Files.createDirectories(home.resolve("bin")).resolve("javac"))
                .toFile()
                .setExecutable(true))
        .isTrue();
    Files.writeString(home.resolve("release"), "JAVA_VERSION=\"" + version + "\"\n");
    return home;
  }

  private ProcessBuilder createProcessBuilder(Map<String, String> environment, String... command) {
    ProcessBuilder createProcessBuilder =
        new ProcessBuilder(command).directory(directory.toFile()).redirectErrorStream(true);
    createProcessBuilder.environment().remove("TORNADOVM_HOME");
    createProcessBuilder.environment().putAll(environment);
    return createProcessBuilder;
  }

  private Result run(Map<String, String> environment, String... command)
      throws IOException, InterruptedException {
    Process process = createProcessBuilder(environment, command).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    return new Result(process.waitFor(), output);
  }
}

package rectiflow.apps.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.io.file.PathUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.apps.config.ConfigJson;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.data.array.Npy;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.RunFile;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.FlowFile;
import rectiflow.flows.solver.Solver;
import rectiflow.nn.model.Mlp;

/** Runs and weights of the first release, against the samples that it generated from them. */
class Format1Test extends CommandFixture {
  private static final Path FIXTURES = Path.of("src/test/resources/format-1");

  @ParameterizedTest
  @ValueSource(
      strings = {"unet", "classic", "source", "reflow", "vp", "consistency", "table", "distill"})
  void runGivesItsStoredSamples(String name) throws IOException {
    copyRun(name);
    assertStoredSamples(name);
    assertThat(directory.resolve("run/config.json"))
        .hasSameBinaryContentAs(FIXTURES.resolve(name + "/config.json"));
  }

  /** The table run is missing, since its training data is not a fixture. */
  @ParameterizedTest
  @ValueSource(strings = {"unet", "classic", "source", "reflow", "vp", "consistency", "distill"})
  void runResumesFromItsCheckpointInTheCurrentFormat(String name) throws IOException {
    RunDirectory run = copyRun(name);
    RunConfig migrated = run.readConfig();
    long stepCount = (long) migrated.training().length().amount();
    String resume =
        "train --resume $/run"
            + (migrated.model().schema().describesImages()
                ? " --data " + FIXTURES.resolve("digits.npz")
                : "");

    // The model file is written anew from the checkpoint.
    Files.delete(run.resolve(RunFile.MODEL));
    assertThat(runSuccessfully(resume).err()).contains("ended at step");
    assertThat(run.resolve(RunFile.CONFIG)).content().contains("\"format_version\" : 2");
    assertThat(run.readConfig().withData(migrated.data())).isEqualTo(migrated);
    assertStoredSamples(name);

    runSuccessfully(resume + " --steps " + (stepCount + 2));
    assertThat(CorruptRunTest.readLoggedSteps(run.path()))
        .contains(1L, stepCount)
        .endsWith(stepCount + 2);
  }

  @ParameterizedTest
  @ValueSource(strings = {"source", "reflow", "vp"})
  void runIsReflowedAndEvaluated(String name) throws IOException {
    copyRun(name);
    runSuccessfully("reflow $/run --steps 2 --pair-steps 2 --no-report --out $/student");

    assertThat(runSuccessfully("eval $/run --count 20 --curve none --no-report").out())
        .contains("against moons");
    assertThat(
            new RunDirectory(directory.resolve("student")).readConfig().model().flow().normalizer())
        .isEqualTo(
            new RunDirectory(directory.resolve("run")).readConfig().model().flow().normalizer());
  }

  @Test
  void resumeWithoutAStepKeepsTheModelFileThatAStudentHasTheChecksumOf() throws IOException {
    RunDirectory run = copyRun("source");
    runSuccessfully("train --resume $/run");

    assertThat(run.resolve(RunFile.MODEL))
        .hasSameBinaryContentAs(FIXTURES.resolve("source/model.safetensors"));
    assertStoredSamples("source");
  }

  @Test
  void runWeightsAreImportedWithTheirFormulation() throws IOException {
    runSuccessfully(
        "train --data moons --steps 0 --no-report --out $/run --init "
            + FIXTURES.resolve("vp/model.safetensors"));

    assertStoredSamples("vp");
    assertRejected(
        "sample " + FIXTURES.resolve("source/model.safetensors") + " --out $/x.npy",
        "open the run's directory");
  }

  @Test
  void libraryFileGivesItsStoredSamplesAndKeepsItsUnitsWhenImported() throws IOException {
    Path file = FIXTURES.resolve("library.safetensors");
    float[] expected =
        ConfigJson.MAPPER.readValue(FIXTURES.resolve("expected/library.txt"), float[].class);
    try (Backend backend = Backends.open("cpu", 1)) {
      assertThat(
              FlowFile.read(file, new Mlp(Shape.of(2), 0, 32), backend)
                  .sampler()
                  .solver(Solver.euler(10))
                  .seed(1)
                  .draw(3)
                  .toArray())
          .containsExactly(expected, within(1e-3f));
    }

    runSuccessfully(
        "train --data moons --unconditional --width 32 --steps 0 --no-report --out $/run --init "
            + file);
    runSuccessfully("sample $/run --count 3 --seed 1 --steps 10 --out $/x.npy");
    assertThat(Npy.read(directory.resolve("x.npy")).toArray())
        .containsExactly(expected, within(1e-3f));
  }

  private RunDirectory copyRun(String name) throws IOException {
    PathUtils.copyDirectory(FIXTURES.resolve(name), directory.resolve("run"));
    return new RunDirectory(directory.resolve("run"));
  }

  private void assertStoredSamples(String name) throws IOException {
    Path array = FIXTURES.resolve("expected/" + name + ".npy");
    if (Files.exists(array)) {
      runSuccessfully("sample $/run --count 10 --seed 1 --backend cpu --out $/x.npy");
      assertThat(Npy.read(directory.resolve("x.npy")).toArray())
          .containsExactly(Npy.read(array).toArray(), within(2e-4f));
    } else {
      runSuccessfully(
          "sample $/run --count 10 --seed 1 --backend cpu --class Gentoo --out $/x.csv");
      assertThat(directory.resolve("x.csv"))
          .hasSameTextualContentAs(FIXTURES.resolve("expected/" + name + ".csv"));
    }
  }
}

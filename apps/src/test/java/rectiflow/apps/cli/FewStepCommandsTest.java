package rectiflow.apps.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import rectiflow.apps.IdxFiles;
import rectiflow.apps.config.RunConfig;
import rectiflow.apps.run.Checkpoint;
import rectiflow.apps.run.PairFile;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.run.SavedModel;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.Sampler;
import rectiflow.flows.data.Pairs;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectMapper;

class FewStepCommandsTest extends CommandFixture {
  private static final String TEACHER =
      "train --data moons --width 8 --steps 20 --no-report --out $/teacher";
  private static final String QUICK = " --steps 5 --pair-steps 2 --no-report";

  private Path resolvePath(String name) {
    return directory.resolve(name);
  }

  private RunConfig readConfig(String run) throws IOException {
    return new RunDirectory(resolvePath(run)).readConfig();
  }

  private Pairs readPairs(String run) throws IOException {
    return PairFile.open(new RunDirectory(resolvePath(run)), readConfig(run).model().schema())
        .mapPairs();
  }

  private void delete(String... names) throws IOException {
    for (String name : names) {
      Files.delete(resolvePath(name));
    }
  }

  private void assertSameModels(String one, String other) {
    assertThat(resolvePath(one + "/model.safetensors"))
        .hasSameBinaryContentAs(resolvePath(other + "/model.safetensors"));
  }

  private JsonNode runEval(String arguments) throws IOException {
    return new ObjectMapper().readTree(runSuccessfully("eval --json " + arguments).out());
  }

  @Test
  void twoReflowRoundsMakeOneStepMatchAdaptiveSolver() throws IOException {
    runSuccessfully("train --data moons --width 48 --steps 1500 --no-report --out $/teacher");
    runSuccessfully(
        "reflow $/teacher --rounds 2 --steps 800 --pairs 10000 --no-report --out $/straight");
    String options = " --data moons --count 500 --curve 1 --solver rk45";
    JsonNode before = runEval("$/teacher" + options);
    JsonNode after = runEval("$/straight" + options);
    double adaptive = before.get("w2").asDouble();
    assertThat(before.at("/quality/0/w2").asDouble()).isGreaterThan(3 * adaptive);
    assertThat(after.at("/quality/0/w2").asDouble()).isLessThan(1.5 * adaptive);
    assertThat(after.get("straightness").asDouble())
        .isLessThan(before.get("straightness").asDouble() / 20);
    assertThat(after.get("transport_cost").asDouble())
        .isLessThan(1.02 * before.get("transport_cost").asDouble());
    assertThat(after.get("real")).isEqualTo(before.get("real"));
    assertThat(resolvePath("straight/report.html"))
        .content()
        .containsOnlyOnce("<h2>Evaluation</h2>");
  }

  @Test
  void storedPairsMatchGuidedTeacherAndGuidanceIsAppliedOnce() throws IOException {
    runSuccessfully(TEACHER);
    runSuccessfully(
        "reflow $/teacher --guidance 2 --inverted 0.25 --pairs 40 --pair-solver rk4 --pair-steps 8 --steps 1 --no-report --out $/run");
    Pairs pairs = readPairs("run");
    try (SavedModel teacher = SavedModel.open(resolvePath("teacher"))) {
      Tensor ends =
          teacher
              .sampler()
              .seed(0)
              .guidance(2)
              .labels(IntStream.range(0, 40).map(pairs::label).toArray())
              .solve(pairs.starts().stackFirst(40))
              .result();
      assertThat(pairs.stackFirst(40).toArray()).containsExactly(ends.toArray(), within(0.01f));
    }
    assertThat(readConfig("run").model().sampling().guidance()).isEqualTo(1);
    assertRejected("sample $/run --guidance 2 --out $/x.npy", "built in");
    assertRejected("sample $/run --solver sde --out $/x.npy", "score");
    assertThat(runSuccessfully("eval $/run --count 20 --curve none --no-report").out())
        .contains("at the guidance of its pairs");
    assertRejected("reflow $/run --guidance 2 --out $/again", "built in");
  }

  @Test
  void fewStepRunsStoreSolverAndRejectUnsupportedOptions() throws IOException {
    runSuccessfully(TEACHER + " --source eight-gaussians");
    runSuccessfully("reflow $/teacher --out $/straight" + QUICK);
    runSuccessfully("distill $/straight --sample-steps 3 --steps 5 --no-report --out $/distilled");
    assertThat(resolvePath("distilled/pairs.bin"))
        .hasSameBinaryContentAs(resolvePath("straight/pairs.bin"));
    runSuccessfully(
        "train --data moons --objective consistency --sample-steps 3 --width 8 --steps 5 --no-report --out $/consistent");
    for (String run : List.of("$/distilled", "$/consistent")) {
      assertThat(runSuccessfully("sample " + run + " --out $/x.npy").err())
          .contains("3 evaluations");
      assertRejected("sample " + run + " --solver heun --out $/x.npy", "euler");
      assertRejected("invert " + run + " --data moons --out $/y.npy", "few-step model");
      assertRejected("likelihood " + run + " --data moons", "few-step model");
      assertRejected(
          "train --data moons --objective flow --steps 0 --out $/import --init "
              + run
              + "/model.safetensors",
          "another objective");
    }
    assertRejected("sample $/distilled --steps 4 --out $/x.npy", "trained for");
    assertRejected("sample $/consistent --steps 4 --out $/x.npy", "a multiple of those steps");
    runSuccessfully("sample $/consistent --steps 6 --out $/x.npy");
    assertThat(runEval("$/distilled --count 20").get("quality")).hasSize(1);
  }

  @Test
  void reflowResumesBitwiseFromEveryStage() throws IOException {
    runSuccessfully(TEACHER);
    String reflow = "reflow $/teacher --rounds 2 --threads 1" + QUICK;
    runSuccessfully(reflow + " --out $/whole");
    runSuccessfully(reflow + " --out $/cut");
    delete("cut/checkpoint.safetensors", "cut/model.safetensors");
    Files.write(resolvePath("cut/pairs.bin"), new byte[7], StandardOpenOption.APPEND);
    assertThat(runSuccessfully("train --resume $/cut").err()).doesNotContain("Generating pairs");
    assertSameModels("cut", "whole");
    for (String run : List.of("cut/", "cut/round-1/")) {
      delete(run + "checkpoint.safetensors", run + "model.safetensors", run + "pairs.bin");
    }
    runSuccessfully(reflow + " --resume $/cut");
    assertSameModels("cut", "whole");
    assertRejected("reflow --resume $/cut --pairs 9", "leave --pairs out");
    assertRejected("distill --resume $/cut", "not made by distill");

    Files.move(resolvePath("teacher"), resolvePath("gone"));
    assertThat(runSuccessfully("train --resume $/cut --steps 7").err())
        .contains("Resuming at step 5");
    Files.write(resolvePath("cut/pairs.bin"), new byte[] {1, 2, 3}, StandardOpenOption.WRITE);
    assertRejected("train --resume $/cut", "corrupt");
  }

  @Test
  void interruptedPairGenerationResumes() throws IOException {
    runSuccessfully(TEACHER);
    runSuccessfully("reflow $/teacher --pairs 17000 --out $/whole" + QUICK);
    // One batch of pairs, as a kill during the second would leave it.
    runSuccessfully("reflow $/teacher --pairs 16384 --out $/cut" + QUICK);
    delete("cut/checkpoint.safetensors", "cut/model.safetensors");
    Files.copy(
        resolvePath("whole/config.json"),
        resolvePath("cut/config.json"),
        StandardCopyOption.REPLACE_EXISTING);
    Files.writeString(
        resolvePath("cut/pairs.json"),
        Files.readString(resolvePath("cut/pairs.json")).replace("true", "false"));
    Files.write(resolvePath("cut/pairs.bin"), new byte[333], StandardOpenOption.APPEND);
    runSuccessfully("train --resume $/cut");
    assertThat(resolvePath("cut/pairs.bin")).hasSameBinaryContentAs(resolvePath("whole/pairs.bin"));
    assertSameModels("cut", "whole");
  }

  @Test
  void resumeDoesNotRewriteARoundThatALaterOneHasStartedFrom() throws IOException {
    runSuccessfully(TEACHER);
    runSuccessfully("reflow $/teacher --rounds 3 --out $/run" + QUICK);
    byte[] expected = Files.readAllBytes(resolvePath("run/model.safetensors"));
    for (String run : List.of("run/", "run/round-2/")) {
      delete(run + "checkpoint.safetensors", run + "model.safetensors", run + "pairs.bin");
    }

    assertThat(runSuccessfully("train --resume $/run").err())
        .contains("Round 2 of 3")
        .doesNotContain("Round 1 of 3");
    assertThat(resolvePath("run/model.safetensors")).hasBinaryContent(expected);
  }

  @Test
  void laterRoundsUseTimeRangeOfPreviousRound() throws IOException {
    runSuccessfully(TEACHER);
    runSuccessfully(
        "reflow $/teacher --rounds 2 --time discrete --sample-steps 1 --steps 5 --no-report --out $/run");

    Pairs pairs = readPairs("run");
    try (SavedModel first = SavedModel.open(resolvePath("run/round-1"))) {
      Sampler oneStep =
          first.sampler().seed(0).labels(IntStream.range(0, 40).map(pairs::label).toArray());
      assertThat(pairs.stackFirst(40))
          .isEqualTo(oneStep.solve(pairs.starts().stackFirst(40)).result());
    }
    runSuccessfully("reflow --resume $/run --sample-steps 1");
  }

  @Test
  void smallSourceIsUsedOncePerPairAndCanBeRelocatedInEarlyRound() throws IOException {
    Files.writeString(resolvePath("starts.csv"), "x,y\n0.5,1.5\n2.5,3.5\n4.5,5.5\n");
    runSuccessfully(TEACHER + " --source $/starts.csv");
    runSuccessfully("reflow $/teacher --rounds 2 --out $/run" + QUICK);

    Pairs pairs = readPairs("run");
    Tensor starts = pairs.starts().stackFirst(pairs.size());
    assertThat(
            IntStream.range(0, pairs.size())
                .mapToObj(i -> starts.get(2 * i) + " as " + pairs.label(i)))
        .containsExactlyInAnyOrder(
            "0.5 as 0", "0.5 as 1", "2.5 as 0", "2.5 as 1", "4.5 as 0", "4.5 as 1");

    for (String run : List.of("run/", "run/round-1/")) {
      delete(run + "checkpoint.safetensors", run + "model.safetensors", run + "pairs.bin");
    }
    Files.move(resolvePath("starts.csv"), resolvePath("moved.csv"));
    runSuccessfully("train --resume $/run --source $/moved.csv");
  }

  @Test
  void distillGeneratesPairsWhenTooFewAreStored() throws IOException {
    runSuccessfully(TEACHER);
    runSuccessfully("reflow $/teacher --pairs 10 --out $/straight" + QUICK);
    runSuccessfully("distill $/straight --steps 5 --no-report --out $/run");

    assertThat(readPairs("run").size()).isEqualTo(5 * 256 / 4);
  }

  @Test
  void pairGenerationStopsAtItsFractionOfTheMinutes() throws IOException {
    runSuccessfully(TEACHER);
    // No machine generates the first batch of pairs within 3 microseconds.
    runSuccessfully("reflow $/teacher --minutes 1e-7 --no-report --out $/run");

    assertThat(readConfig("run").pairs().count()).isEqualTo(200_000);
    assertThat(readPairs("run").size()).isEqualTo(32);
  }

  @Test
  void minutesIncludeTheTimeOfPairGeneration() throws IOException {
    runSuccessfully(TEACHER);
    runSuccessfully("reflow $/teacher --out $/run" + QUICK);
    RunDirectory run = new RunDirectory(resolvePath("run"));
    Checkpoint checkpoint = Checkpoint.read(run, readConfig("run")).orElseThrow();
    new Checkpoint(
            checkpoint.state().withMetadata(Map.of("steps", "5", "seconds", "2")),
            checkpoint.config(),
            checkpoint.pendingLoss())
        .write(run);
    Files.writeString(
        resolvePath("run/pairs.json"),
        Files.readString(resolvePath("run/pairs.json"))
            .replaceFirst("\"seconds\":[^,]+", "\"seconds\":5"));

    // 2 s of training are within 6 s, but not after 5 s of pairs.
    Result result = run("train --resume $/run --minutes 0.1");
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains("give a larger one");
  }

  @Test
  void invalidArgumentsAreReportedWithoutCreatingFiles() {
    runSuccessfully(TEACHER);
    Map.of(
            "reflow $/teacher --rounds 0", "--rounds",
            "reflow $/teacher --pairs 0", "--pairs",
            "reflow $/teacher --pair-solver sde", "cannot generate pairs",
            "reflow $/teacher --pair-share 0.3", "--minutes",
            "reflow $/teacher --inverted 2", "--inverted",
            "reflow $/teacher --lr 0", "learning rate",
            "reflow", "name the teacher's run",
            "distill $/teacher --sample-steps 0", "from 1 to 32",
            "train --data moons --objective consistency --path vp", "linear or cosine",
            "train --data moons --sample-steps 2", "--objective consistency")
        .forEach((command, cause) -> assertRejected(command + " --out $/new", cause));
    assertThat(resolvePath("new")).doesNotExist();
    assertRejected("reflow $/teacher --out $/teacher", "will not be overwritten");
    assertRejected("eval $/teacher --count 3", "count must be from 4");
    assertRejected("eval $/teacher --features pooled", "only to images");
  }

  @Test
  void imageRunsSupportAllCommandsAndShareFeatureExtractor() throws IOException {
    IdxFiles.writeDataset(resolvePath("data"));
    runSuccessfully(
        "train --data $/data --model mlp --width 4 --steps 2 --no-report --out $/teacher");
    runSuccessfully("reflow $/teacher --steps 2 --out $/straight");
    Result first = runSuccessfully("eval $/straight --data $/data");
    assertThat(first.out())
        .contains("Frechet distance", "accuracy", "euler 8 *", "real data")
        .doesNotContain("FID");
    assertThat(first.err()).contains("Training the feature network");
    Result second = runSuccessfully("eval $/straight --data $/data");
    assertThat(second.out()).isEqualTo(first.out());
    assertThat(second.err()).doesNotContain("Training");
    assertThat(resolvePath("straight/report.html"))
        .content()
        .containsOnlyOnce("<h2>Evaluation</h2>")
        .contains("nearest training", "<h2>Loss</h2>");
    assertThat(runEval("$/teacher --features pooled --curve none").get("measure").asString())
        .contains("pooled classifier");
  }
}

package rectiflow.apps.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import rectiflow.apps.ImageFiles;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectMapper;

class EvalCommandTest extends CommandFixture {
  private static final String TINY = " --model mlp --width 4 --steps 2 --out $/run";

  private JsonNode runEval(String options) throws IOException {
    return new ObjectMapper()
        .readTree(runSuccessfully("eval $/run --json --curve none" + options).out());
  }

  private void writeImages(String name, int count, int grayLevel) throws IOException {
    for (int i = 0; i < count; i++) {
      int imageIndex = i;
      ImageFiles.write(
          directory.resolve(name + "/" + i + ".png"),
          8,
          8,
          (y, x) -> 0xff000000 | 0x010101 * (grayLevel + (imageIndex + x * y) % 20));
    }
  }

  @Test
  void resumeWithoutReportDeletesTheReportOfTheEarlierWeights() {
    runSuccessfully("train --data moons" + TINY);
    runSuccessfully("train --resume $/run --no-report");
    assertThat(directory.resolve("run/report.html")).exists();

    runSuccessfully("train --resume $/run --steps 3");
    assertThat(directory.resolve("run").toFile().list())
        .doesNotContain("report.html", "samples.png", "loss.png")
        .contains("previews");
  }

  @Test
  void unconditionalImagesAreEvaluatedWithoutClasses() throws IOException {
    writeImages("data", 5, 0);
    writeImages("data/more", 5, 200);
    runSuccessfully("train --data $/data --unconditional --no-report" + TINY);

    assertThat(runEval("").get("measure").asString()).contains("autoencoder");
  }

  @Test
  void samplesUseTrainingClassFrequenciesRegardlessOfTestSplit() throws IOException {
    writeImages("data/train/dark", 18, 0);
    writeImages("data/train/light", 2, 200);
    writeImages("data/test/dark", 9, 0);
    writeImages("data/test/light", 1, 200);
    runSuccessfully("train --data $/data --no-report" + TINY);
    JsonNode initialResult = runEval("");

    for (int i = 5; i < 9; i++) {
      Files.delete(directory.resolve("data/test/dark/" + i + ".png"));
    }
    writeImages("data/test/light", 5, 200);

    assertThat(runEval("").get("quality")).isEqualTo(initialResult.get("quality"));
  }

  @Test
  void resultsRecordSettingsAndAreInvalidatedWithWeights() throws IOException {
    runSuccessfully("train --data moons" + TINY);

    JsonNode result = runEval(" --count 10 --guidance 1.5 --seed 7");

    assertThat(result.get("guidance").asDouble()).isEqualTo(1.5);
    runSuccessfully("train --resume $/run");
    assertThat(directory.resolve("run/report.html"))
        .content()
        .contains("10 at guidance 1.5 and seed 7, against moons");
    assertThat(directory.resolve("run/quality.png")).exists();
    runSuccessfully("train --resume $/run --steps 3");
    assertThat(directory.resolve("run/quality.png")).doesNotExist();
    assertThat(directory.resolve("run/report.html")).content().doesNotContain("Evaluation");
    assertRejected("eval $/run --data $/run", "is a run, not data");
    assertRejected("eval $/run --data eight-gaussians", "eight-gaussians has other classes");
  }

  @Test
  void baselineMatchesHeldOutClassesWhenOneIsExhausted() throws IOException {
    // Classes of odd sizes cannot be halved evenly, and a row of the wrong one is 1,000 away.
    Path table =
        Files.writeString(
            directory.resolve("far.csv"), "x,k\n" + "0,near\n".repeat(11) + "1000,far\n".repeat(9));
    runSuccessfully("train --data $/far.csv --label k --no-report" + TINY);

    assertThat(runEval("").get("real").get("w2").asDouble()).isZero();
    Files.delete(table);
    assertRejected("eval $/run", "give its new path with --data");
  }
}

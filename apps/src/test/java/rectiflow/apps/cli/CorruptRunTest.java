package rectiflow.apps.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.lifecycle.AfterProperty;
import net.jqwik.api.lifecycle.BeforeProperty;
import org.apache.commons.io.file.PathUtils;
import tools.jackson.databind.ObjectMapper;

/** With corrupt run files, a command gives the correct result or one error message. */
class CorruptRunTest extends CommandFixture {
  enum Corruption {
    CUT,
    FLIP,
    OVERWRITE,
    REMOVE
  }

  @BeforeProperty
  void train() throws IOException {
    directory = Files.createTempDirectory("rectiflow");
    Files.writeString(directory.resolve("t.csv"), "x,y\n1.5,2.5\n2.5,1.5\n0.5,7.5\n");
    for (String name : List.of("run", "whole")) {
      runSuccessfully(
          "train --data $/t.csv --width 2 --batch 2 --threads 1 --steps 5 --no-report --out $/"
              + name);
    }
    runSuccessfully("train --resume $/whole --steps 7");
  }

  @AfterProperty
  void delete() throws IOException {
    PathUtils.deleteDirectory(directory);
  }

  @Property(tries = 150, seed = "1")
  void resumeWithCorruptConfigIsCorrectOrRejected(@ForAll Corruption corruption, @ForAll long seed)
      throws IOException {
    assertCorrectOrRejected(resume("config.json", corruption, seed), "");
  }

  @Property(tries = 150, seed = "2")
  void resumeWithCorruptCheckpointIsCorrectOrRejected(
      @ForAll Corruption corruption, @ForAll long seed) throws IOException {
    assertCorrectOrRejected(
        resume("checkpoint.safetensors", corruption, seed), "checkpoint.safetensors");
  }

  @Property(tries = 40, seed = "3")
  void resumeToleratesCorruptMetrics(@ForAll Corruption corruption, @ForAll long seed)
      throws IOException {
    assertCorrect(resume("metrics.jsonl", corruption, seed));
  }

  @Property(tries = 200, seed = "4")
  void samplingCorruptModelIsCorrectOrRejected(
      @ForAll boolean weights, @ForAll Corruption corruption, @ForAll long seed)
      throws IOException {
    corruptFile(weights ? "model.safetensors" : "config.json", corruption, seed);
    String sample = " --count 2 --solver euler --steps 2 --threads 1 --out $/";
    Result result = run("sample $/copy" + sample + "corrupt.csv");
    if (result.status() == 2) {
      assertThat(result.err()).hasLineCount(1);
      return;
    }
    assertThat(result.status()).as(result.err()).isZero();
    runSuccessfully("sample $/run" + sample + "valid.csv");
    assertThat(directory.resolve("corrupt.csv"))
        .hasSameBinaryContentAs(directory.resolve("valid.csv"));
  }

  private Result resume(String name, Corruption corruption, long seed) throws IOException {
    corruptFile(name, corruption, seed);
    return run("train --resume $/copy --steps 7");
  }

  private void corruptFile(String name, Corruption corruption, long seed) throws IOException {
    Path copy = Files.createDirectories(directory.resolve("copy"));
    PathUtils.copyDirectory(directory.resolve("run"), copy, StandardCopyOption.REPLACE_EXISTING);
    StringBuilder bytes = new StringBuilder(Files.readString(copy.resolve(name), ISO_8859_1));
    SplittableRandom random = new SplittableRandom(seed);
    int at = random.nextInt(bytes.length());
    switch (corruption) {
      case CUT -> bytes.setLength(at);
      case FLIP -> bytes.setCharAt(at, (char) (bytes.charAt(at) ^ (1 << random.nextInt(8))));
      case OVERWRITE -> bytes.setCharAt(at, "0123456789-\"{}[],\n".charAt(random.nextInt(18)));
      case REMOVE -> bytes.delete(at, at + random.nextInt(1, 40));
    }
    Files.writeString(copy.resolve(name), bytes, ISO_8859_1);
  }

  private void assertCorrectOrRejected(Result result, String cause) throws IOException {
    if (result.status() == 2) {
      assertThat(result.err()).hasLineCount(1).contains(cause);
      assertThat(directory.resolve("copy/model.safetensors"))
          .hasSameBinaryContentAs(directory.resolve("run/model.safetensors"));
    } else {
      assertCorrect(result);
    }
  }

  private void assertCorrect(Result result) throws IOException {
    assertThat(result.status()).as(result.err()).isZero();
    assertThat(directory.resolve("copy/model.safetensors"))
        .hasSameBinaryContentAs(directory.resolve("whole/model.safetensors"));
    assertThat(readLoggedSteps(directory.resolve("copy")))
        .isSorted()
        .doesNotHaveDuplicates()
        .endsWith(6L, 7L);
  }

  /** The logged steps, from lines that must each be one whole object. */
  static List<Long> readLoggedSteps(Path run) throws IOException {
    ObjectMapper json = new ObjectMapper();
    List<Long> steps = new ArrayList<>();
    for (String line : Files.readAllLines(run.resolve("metrics.jsonl"))) {
      steps.add(json.readTree(line).required("step").asLong());
    }
    return steps;
  }
}

package rectiflow.apps.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.apps.IdxFiles;
import rectiflow.apps.config.TrainingConfig;
import rectiflow.apps.run.RunDirectory;
import rectiflow.core.tensor.Tensor;
import rectiflow.nn.weights.Safetensors;

class ResumeTest extends CommandFixture {
  private static final String TINY =
      "train --data $/data --model classic --width 2 --batch 5 --threads 1 ";

  @BeforeEach
  void writeData() throws IOException {
    IdxFiles.writeDataset(directory.resolve("data"));
  }

  @Test
  void killedRunResumesToIdenticalFiles() throws IOException {
    String options = TINY + "--schedule constant --micro-batch 2 --flip --no-report --out $/";
    runSuccessfully(options + "whole --steps 310");
    runSuccessfully(options + "cut --steps 255");
    // As if it was killed in a save, with a budget of 310 and lines from after its checkpoint.
    Files.copy(
        resolvePath("whole/config.json"),
        resolvePath("cut/config.json"),
        StandardCopyOption.REPLACE_EXISTING);
    Files.writeString(
        resolvePath("cut/metrics.jsonl"),
        "{\"step\":257,\"loss\":1,\"seconds\":1}\n{\"step\":25",
        StandardOpenOption.APPEND);
    Files.createFile(resolvePath("cut/.01234567-0123-0123-0123-0123456789ab.part"));
    assertThat(runSuccessfully("train --resume $/cut").err()).contains("Resuming at step 255");
    assertSameModels("cut", "whole");
    assertThat(resolvePath("cut").toFile().list())
        .containsExactlyInAnyOrder(resolvePath("whole").toFile().list());
    assertThat(readLoggedSteps("cut"))
        .isSorted()
        .doesNotHaveDuplicates()
        .contains(1L, 255L)
        .endsWith(310L);
  }

  @Test
  void runWithoutCheckpointRestartsFromSameInitialWeights() throws IOException {
    runSuccessfully(TINY + "--steps 1 --no-report --out $/first");
    runSuccessfully(TINY + "--steps 3 --no-report --init $/first/model.safetensors --out $/whole");
    for (String name : List.of("cut", "late")) {
      Files.copy(
          resolvePath("whole/config.json"),
          Files.createDirectory(resolvePath(name)).resolve("config.json"));
    }
    runSuccessfully("train --resume $/cut");
    assertSameModels("cut", "whole");
    runSuccessfully("train --resume $/first --steps 2");
    assertRejected("train --resume $/late", "has changed");
  }

  @Test
  void finishedRunIsUnchangedOrExtended() throws IOException {
    runSuccessfully(TINY + "--steps 4 --no-report --out $/run");
    byte[] weights = Files.readAllBytes(resolvePath("run/model.safetensors"));
    Files.delete(resolvePath("run/model.safetensors"));
    assertThat(runSuccessfully(TINY + "--steps 4 --resume $/run").err())
        .contains("ended at step 4");
    assertThat(resolvePath("run/model.safetensors")).hasBinaryContent(weights);
    assertRejected("train --resume $/run --steps 3", "has had 4 steps");
    runSuccessfully("train --resume $/run --epochs 2.5");
    assertThat(Files.readAllBytes(resolvePath("run/model.safetensors"))).isNotEqualTo(weights);
    assertThat(readLoggedSteps("run")).containsExactly(1L, 2L, 3L, 4L, 5L, 6L);
    assertThat(new RunDirectory(resolvePath("run")).readConfig().training().earlierLengths())
        .extracting(TrainingConfig.BudgetHistoryEntry::untilStep)
        .containsExactly(4L);
  }

  @Test
  void rejectsChangedSettingsOrDataButAcceptsRelocatedData() throws IOException {
    runSuccessfully(TINY + "--steps 1 --no-report --out $/run");
    for (String option :
        List.of("--threads 2", "--lr 1", "--seed 1", "--flip", "--model mlp", "--unconditional")) {
      assertRejected(
          "train --resume $/run " + option, "leave " + option.split(" ", -1)[0] + " out");
    }
    assertRejected("train --resume $/data", "not a run");
    Files.move(resolvePath("data"), resolvePath("moved"));
    assertRejected("train --resume $/run --steps 2", "give its new path with --data");
    runSuccessfully("train --resume $/run --steps 2 --data $/moved");
    Files.write(
        resolvePath("moved/train-labels-idx1-ubyte"),
        IdxFiles.encodeIdx(i -> new int[] {3, 200, 10}[i % 3], 12));
    assertRejected("train --resume $/run --steps 3", "has changed");
    IdxFiles.writeDataset(resolvePath("moved"));
    Files.write(
        resolvePath("moved/train-images-idx3-ubyte.gz"),
        IdxFiles.gzip(IdxFiles.encodeIdx(i -> i == 383 ? 0 : i, 12, 8, 4)));
    assertRejected("train --resume $/run --steps 3", "has changed");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "--label kind",
        "--label kind --unconditional",
        "--label kind --source $/t.csv --coupling paired"
      })
  void tableIsReloadedWithOriginalOptions(String options) throws IOException {
    Files.writeString(resolvePath("t.csv"), "x,kind,y\n1.5,a,2\n2.5,b,1\n0.5,a,7\n");
    String train =
        "train --data $/t.csv --width 4 --batch 3 --schedule constant --no-report " + options;
    runSuccessfully(train + " --steps 4 --out $/whole");
    runSuccessfully(train + " --steps 2 --out $/cut");
    runSuccessfully(train + " --resume $/cut --steps 4");
    assertSameModels("cut", "whole");
  }

  @Test
  @SuppressWarnings("try")
  void runDirectoryIsLockedAndModelWithoutCheckpointIsPreserved() throws IOException {
    runSuccessfully(TINY + "--steps 1 --no-report --out $/run");
    try (Closeable held = new RunDirectory(resolvePath("run")).reopen()) {
      assertRejected("train --resume $/run --steps 2", "another process");
    }
    Path checkpoint = resolvePath("run/checkpoint.safetensors");
    Files.writeString(
        checkpoint,
        Files.readString(checkpoint, ISO_8859_1)
            .replace("\"format_version\":\"2\"", "\"format_version\":\"7\""),
        ISO_8859_1);
    assertRejected("train --resume $/run", "newer format version 7");
    Files.delete(checkpoint);
    assertRejected("train --resume $/run", "missing");
  }

  @Test
  void divergenceAndWriteFailurePreserveLastCheckpoint() throws IOException {
    Result diverged =
        run(
            TINY
                + "--lr 1e3 --weight-decay 1 --model mlp --clip 0 --steps 90 --checkpoint-every 1 --no-report --out $/wild");
    assertThat(diverged.status()).isEqualTo(1);
    assertThat(diverged.err()).contains("diverged", "is intact");
    assertThat(Safetensors.read(resolvePath("wild/checkpoint.safetensors")).tensors().values())
        .allMatch(Tensor::isFinite);

    runSuccessfully(TINY + "--steps 1 --no-report --out $/run");
    Files.delete(resolvePath("run/model.safetensors"));
    Files.createDirectories(resolvePath("run/model.safetensors/in the way"));
    Result blocked = run("train --resume $/run --steps 2");
    assertThat(blocked.status()).isEqualTo(1);
    assertThat(blocked.err()).contains("cannot write", "step 2 is intact", "--resume");
  }

  @Test
  void reportEscapesTextAndPreservesPreviewsAcrossResume() throws IOException {
    Files.writeString(resolvePath("<i>.csv"), "<u>x,y,k\n1.5,2.5,<script>&\n2.5,1.5,b\n");
    runSuccessfully(
        "train --data $/<i>.csv --label k --width 4 --batch 200 --time discrete --time-steps 2 --steps 2 --out $/<s>");
    runSuccessfully("train --resume $/<s> --steps 3");
    assertThat(Files.readString(resolvePath("<s>/report.html")))
        .contains(
            "&lt;script&gt;&amp;",
            "&lt;u&gt;x",
            "&lt;i&gt;.csv",
            "Step 2",
            "Step 3",
            "data:image/gif",
            "Rows/s")
        .doesNotContain("<script", "<u>", "<i>", "<s>")
        .doesNotContainPattern("(src|href)=\"(?!data:image/)");
  }

  private Path resolvePath(String name) {
    return directory.resolve(name);
  }

  private void assertSameModels(String one, String other) {
    assertThat(resolvePath(one + "/model.safetensors"))
        .hasSameBinaryContentAs(resolvePath(other + "/model.safetensors"));
  }

  private List<Long> readLoggedSteps(String run) throws IOException {
    return CorruptRunTest.readLoggedSteps(resolvePath(run));
  }
}

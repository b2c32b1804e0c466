package rectiflow.apps.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledIfSystemProperty;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import rectiflow.apps.IdxFiles;
import rectiflow.apps.data.array.Npy;
import rectiflow.apps.io.AtomicFile;
import rectiflow.apps.mpi.Cluster;
import rectiflow.apps.run.RunDirectory;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectMapper;

class CliTest extends CommandFixture {

  @BeforeEach
  void writeData() throws IOException {
    IdxFiles.writeDataset(directory.resolve("data"));
  }

  @Test
  void trainingWritesRunDirectory() throws IOException {
    Result result = train("run", "--steps 5");
    assertThat(result.out()).contains("samples.png", "Try next");
    assertThat(result.err()).contains("loss", "images/s", "left").doesNotContain("\r\033");
    List<String> lines = Files.readAllLines(directory.resolve("run/metrics.jsonl"));
    JsonNode last = new ObjectMapper().readTree(lines.getLast());
    assertThat(last.path("step").asInt()).isEqualTo(5);
    assertThat(List.of("loss", "test_loss", "seconds"))
        .allMatch(field -> last.path(field).asDouble() > 0);
    assertThat(List.of("samples.png", "loss.png", "previews/step-0000005.png"))
        .allSatisfy(name -> assertThat(readImage("run/" + name).getWidth()).isGreaterThan(100));
    assertThat(countFrames("run/trajectory.gif")).isEqualTo(17);
  }

  @Test
  void noReportWritesOnlyFilesRequiredForSampling() {
    train("run", "--epochs 1 --no-report --model mlp --time logit-normal --unconditional");
    assertThat(directory.resolve("run").toFile().list())
        .containsExactlyInAnyOrder(
            ".lock", "checkpoint.safetensors", "config.json", "metrics.jsonl", "model.safetensors");
    assertThat(runSuccessfully("sample $/run --count 3 --out $/x.npy").out()).contains("x.npy");
  }

  @Test
  void allOutputFormatsContainSameSamples() throws IOException {
    train("run", "--steps 3 --no-report");
    for (String name : List.of("x.npy", "x.PNG", "x.gif", "new/images")) {
      runSuccessfully("sample $/run --count 6 --steps 4 --guidance 2 --out $/" + name);
    }
    Tensor array = Npy.read(directory.resolve("x.npy"));
    assertThat(array.shape()).isEqualTo(Shape.of(6, 1, 8, 4));
    int[] expected =
        IntStream.range(0, 32)
            .map(i -> Math.round(255 * Math.clamp(array.get(5 * 32 + i), 0, 1)))
            .toArray();
    assertThat(readImage("new/images/000005.png").getRaster().getPixels(0, 0, 4, 8, (int[]) null))
        .isEqualTo(expected);
    BufferedImage grid = readImage("x.PNG");
    assertThat(
            IntStream.range(0, 32)
                .map(i -> grid.getRaster().getSample(4 * (8 + i % 4), 4 * (8 + i / 4), 0))
                .toArray())
        .isEqualTo(expected);
    assertThat(countFrames("x.gif")).isEqualTo(5);
  }

  @Test
  void sampleAcceptsClassNameAndNoiseFile() throws IOException {
    assertThat(train("run", "--steps 3 --width 6 --no-report").err()).doesNotContain("Warning");
    AtomicFile.write(
        directory.resolve("noise.npy"),
        out -> Npy.write(Tensor.filled(Shape.of(3, 1, 8, 4), 0.5f), out));
    runSuccessfully("sample $/run --from $/noise.npy --out $/each.npy");
    runSuccessfully("sample $/run --from $/noise.npy --count 1 --class 200 --out $/one.npy");
    Tensor each = Npy.read(directory.resolve("each.npy"));
    assertThat(Npy.read(directory.resolve("one.npy")))
        .isEqualTo(each.slice(0, 2, 1))
        .isNotEqualTo(each.slice(0, 0, 1));
    assertRejected("sample $/run --from $/noise.npy --out $/noise.npy", "will not be overwritten");
  }

  @Test
  void uNetWithIneffectiveConditioningIsReportedAndIsNotDefault() {
    assertThat(train("run", "--steps 0 --width 16 --no-report").err()).contains("ignores both");
    assertThat(runSuccessfully("train --steps 0 --no-report --out $/digits").err())
        .contains("unet")
        .doesNotContain("Warning");
  }

  @Test
  void sameSeedGivesIdenticalOutputIncludingFromOptionsFile() throws IOException {
    Files.writeString(directory.resolve("options"), "--steps 4\n--seed 9 # a comment\n");
    train("a", "--steps 4 --seed 9 --no-report");
    train("b", "@$/options");
    assertThat(directory.resolve("b/model.safetensors"))
        .hasSameBinaryContentAs(directory.resolve("a/model.safetensors"));
  }

  @Test
  void importInfersWidthAndPixelRange() throws IOException {
    train("a", "--steps 2 --recipe classic --no-report");
    runSuccessfully("train --data $/data --init $/a/model.safetensors --steps 0 --out $/b");
    assertThat(new RunDirectory(directory.resolve("b")).readConfig().model())
        .isEqualTo(new RunDirectory(directory.resolve("a")).readConfig().model());
    assertThat(directory.resolve("b/model.safetensors"))
        .hasSameBinaryContentAs(directory.resolve("a/model.safetensors"));
    assertRejected(
        "train --data $/data --init $/a/model.safetensors --width 5 --out $/c", "does not match");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --stepz 3                | --steps
          --steps -1               | steps
          --steps 1 --minutes 1    | only one
          --batch 0                | batch
          --batch 99999999         | a batch of
          --lr NaN                 | learning rate
          --lr fast                | --lr
          --width 0                | width
          --model resnet           | classic, mlp
          --backend tpu            | reference
          --threads 0              | threads
              --micro-batch 0          | micro-batch
              --checkpoint-every 0     | at least 1
          --time-steps 4           | discrete
          --label-dropout 1        | dropout
          --init $/absent          | does not exist
          --data $/absent          | does not exist
          --data $                 | no training images
          """)
  void invalidOptionPrintsOneErrorAndCreatesNoDirectory(String options, String cause) {
    assertRejected("train --data $/data --out $/run " + options, cause);
    assertThat(directory.resolve("run")).doesNotExist();
  }

  @Test
  void existingRunIsNotOverwritten() throws IOException {
    train("run", "--steps 1");
    byte[] weights = Files.readAllBytes(directory.resolve("run/model.safetensors"));
    assertRejected("train --data $/data --steps 2 --out $/run", "already exists");
    assertRejected("sample $/run --out $/run/samples.png", "belongs to a run");
    assertRejected("sample $/run --out $/run", "not an empty directory");
    assertThat(directory.resolve("run/model.safetensors")).hasBinaryContent(weights);
    assertThat(
            List.of(
                RunDirectory.createNumbered(Cluster.SINGLE_PROCESS, directory, "x"),
                RunDirectory.createNumbered(Cluster.SINGLE_PROCESS, directory, "x")))
        .extracting(RunDirectory::path)
        .containsExactly(directory.resolve("x-1"), directory.resolve("x-2"));
  }

  @Test
  void sampleReportsInvalidArgumentsAndCorruptRuns() throws IOException {
    train("run", "--steps 1 --no-report");
    assertRejected("sample $/run --out $/x.png --class 4", "3, 10, 200");
    assertRejected("sample $/run --out $/x.png --count 0", "at least 1");
    assertRejected("sample $/run --out $/x.jpg", ".png");
    assertRejected("sample $/data --out $/x.png", "not a run");
    Path config = directory.resolve("run/config.json");
    String intact = Files.readString(config);
    Map.of(
            intact.substring(0, 40), "truncated",
            intact.replace("\"format_version\" : 2", "\"format_version\" : 99"), "upgrade",
            intact.replace("\"width\" : 4,", ""), "model.network",
            intact.replace("\"width\" : 4", "\"width\" : 5"), "does not match")
        .forEach((text, cause) -> {
          write(config, text);
          assertRejected("sample $/run --out $/x.png", cause);
        });
    write(config, intact);
    Path weights = directory.resolve("run/model.safetensors");
    Files.write(weights, Arrays.copyOf(Files.readAllBytes(weights), 20_000));
    assertRejected("sample $/run --out $/x.png", "truncated");
  }

  @Test
  void runtimeFailureExitsWithStatusOne() {
    Result result = run("train --data $/data --width 4 --lr 1e30 --steps 20 --out $/run");
    assertThat(result.status()).isEqualTo(1);
    assertThat(result.err()).contains("diverged").doesNotContain("\tat ");
    assertThat(run("train --verbose --batch 0 --data $/data").err()).contains("\tat ");
  }

  @Test
  void devicesListsBackends() {
    assertThat(runSuccessfully("devices").out()).contains("cpu (", "reference (");
  }

  @Test
  @DisabledIfSystemProperty(named = "rectiflow.hasTornado", matches = "true")
  void unavailableTornadoBackendIsRejectedWithReason() {
    assertRejected(
        "train --data $/data --backend tornado --out $/run", "does not include TornadoVM");
    assertThat(runSuccessfully("devices").out())
        .contains("tornado is unavailable", "auto takes cpu");
  }

  @Test
  @EnabledIfSystemProperty(named = "rectiflow.hasTornado", matches = "true")
  void tornadoRunSamplesMatchOnCpu() throws IOException {
    train("run", "--steps 3 --no-report --backend tornado --device 0");
    runSuccessfully(
        "sample $/run --count 3 --steps 4 --backend tornado --precision fp32 --out $/there.npy");
    runSuccessfully("sample $/run --count 3 --steps 4 --backend cpu --out $/here.npy");
    assertThat(Npy.read(directory.resolve("there.npy")).toArray())
        .containsExactly(Npy.read(directory.resolve("here.npy")).toArray(), within(1e-4f));
    assertRejected("sample $/run --device 99 --out $/x.png", "no device 99");
  }

  @Test
  void precisionIsValidatedAndPreservedOnResume() {
    assertRejected("train --data $/data --precision fp16 --out $/run", "fp32, tf32 or bf16");
    train("run", "--steps 1 --no-report --backend cpu --precision bf16");
    assertRejected("train --resume $/run --steps 2 --precision fp32", "--precision is 'bf16'");
    runSuccessfully("train --resume $/run --steps 2 --precision bf16");
  }

  private Result train(String name, String options) {
    return runSuccessfully(
        "train --data $/data --width 4 --batch 4 --out $/" + name + " " + options);
  }

  private static void write(Path file, String text) {
    try {
      Files.writeString(file, text);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}

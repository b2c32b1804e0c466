package rectiflow.apps.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every command that reads a run's stored data again detects a change. */
class ChangedDataTest extends CommandFixture {
  @ParameterizedTest
  @ValueSource(strings = {"", " --coupling paired", " --coupling paired --unconditional"})
  void changedSourceOrDataIsRejected(String options) throws IOException {
    writeTable("data.csv", 10);
    writeTable("source.csv", 0);
    runSuccessfully(
        "train --data $/data.csv --label k --source $/source.csv --width 4 --steps 1 --no-report --out $/run"
            + options);
    String sample = "sample $/run --count 2 --steps 1 --out $/x.csv";
    String eval = "eval $/run --steps 1 --curve none --no-report";
    runSuccessfully(sample);
    runSuccessfully(eval);

    writeTable("source.csv", 100);
    for (String command : List.of(sample, eval, "reflow $/run --steps 1 --out $/student")) {
      assertChangeIsReported(command, "source.csv");
    }
    runSuccessfully(sample + " --from $/source.csv");

    writeTable("source.csv", 0);
    writeTable("data.csv", 100);
    assertChangeIsReported(eval, "data.csv");
  }

  @Test
  void pairedRunWithoutClassesSamplesWithoutItsTargetData() throws IOException {
    Files.writeString(directory.resolve("source.csv"), "x\n1.5\n2.5\n");
    Path data = Files.writeString(directory.resolve("data.csv"), "x\n7.5\n8.5\n");
    runSuccessfully(
        "train --data $/data.csv --source $/source.csv --coupling paired --width 4 --steps 1 --no-report --out $/run");
    runSuccessfully("sample $/run --count 2 --out $/expected.csv");
    Files.delete(data);
    runSuccessfully("sample $/run --count 2 --out $/actual.csv");

    assertThat(directory.resolve("actual.csv"))
        .hasSameBinaryContentAs(directory.resolve("expected.csv"));
  }

  private void assertChangeIsReported(String command, String file) {
    Result result = run(command);
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains(file + " has changed");
  }

  /** One cell is missing, in a row that depends on the file, so pairing drops rows from both. */
  private void writeTable(String name, int offset) throws IOException {
    Files.write(
        directory.resolve(name),
        Stream.concat(
                Stream.of("x,k"),
                IntStream.range(0, 14)
                    .mapToObj(i ->
                        (i == name.length() ? "NA" : offset + i + ".5") + "," + "ab".charAt(i % 2)))
            .toList());
  }
}
